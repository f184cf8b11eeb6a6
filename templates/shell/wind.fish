# wind for fish. In ~/.config/fish/config.fish: wind shell-init fish | source

function wind
    if test "$argv[1]" = cd; and not contains -- "$argv[2]" -h --help
        set -l place (command wind $argv --with-port); or return
        _wind_enter $place
    else if contains -- "$argv[1]" down prune
        set -l place (command wind cd --with-port 2>/dev/null)
        command wind $argv
        set -l result $status
        if test -n "$place"; and not test -d "$PWD"
            _wind_enter $place
        end
        return $result
    else
        command wind $argv
    end
end

# Takes PORT:PATH.
function _wind_enter
    set -l parts (string split --max 1 : -- $argv[1])
    cd $parts[2]; or return
    if test -n "$parts[1]"
        set -gx WIND_PORT $parts[1]
    else if set -q WIND_PORT
        set -e WIND_PORT
    end
    return 0
end

function _wind_complete
    set -l line (commandline --current-process --cut-at-cursor)
    command wind shell-init "--complete=$line" 2>/dev/null
    or __fish_complete_path (commandline --current-token)
end

complete --command wind --erase
complete --command wind --no-files --arguments '(_wind_complete)'
