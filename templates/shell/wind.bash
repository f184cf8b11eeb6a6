# wind for bash. In ~/.bashrc: eval "$(wind shell-init bash)"

wind() {
    local place result
    case "${1-} ${2-}" in
    "cd -h" | "cd --help") command wind "$@" ;;
    "cd "*)
        place=$(command wind "$@" --with-port) || return
        _wind_enter "$place"
        ;;
    "down "* | "prune "*)
        place=$(command wind cd --with-port 2>/dev/null) || place=
        command wind "$@"
        result=$?
        if [[ -n $place && ! -d $PWD ]]; then _wind_enter "$place"; fi
        return $result
        ;;
    *) command wind "$@" ;;
    esac
}

# Takes PORT:PATH.
_wind_enter() {
    builtin cd -- "${1#*:}" || return
    if [[ $1 == :* ]]; then unset WIND_PORT; else export WIND_PORT=${1%%:*}; fi
}

_wind_complete() {
    local line=${COMP_LINE:0:COMP_POINT} offers offer kept
    COMPREPLY=()
    offers=$(command wind shell-init "--complete=$line" 2>/dev/null) || {
        compopt -o default 2>/dev/null
        return 0
    }
    # bash replaces only what follows the last = or @ of a word.
    kept=${line##* }
    kept=${kept%"$2"}
    [[ $kept == *[=@] ]] || kept=
    while IFS=$'\t' read -r offer _; do
        if [[ -n $offer ]]; then
            printf -v offer %q "${offer#"$kept"}"
            COMPREPLY+=("$offer")
        fi
    done <<<"$offers"
}

complete -F _wind_complete wind
