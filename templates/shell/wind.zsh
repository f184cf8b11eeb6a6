# wind for zsh. In ~/.zshrc, after compinit: eval "$(wind shell-init zsh)"

wind() {
    local place result
    if [[ ${1-} == cd && ${2-} != (-h|--help) ]]; then
        place=$(command wind "$@" --with-port) && _wind_enter "$place"
    elif [[ ${1-} == (down|prune) ]]; then
        place=$(command wind cd --with-port 2>/dev/null)
        command wind "$@"
        result=$?
        [[ -z $place || -d $PWD ]] || _wind_enter "$place"
        return $result
    else
        command wind "$@"
    fi
}

# Takes PORT:PATH.
_wind_enter() {
    builtin cd -- "${1#*:}" || return
    if [[ $1 == :* ]]; then unset WIND_PORT; else export WIND_PORT=${1%%:*}; fi
}

_wind_complete() {
    local output
    local -a offers
    if output=$(command wind shell-init "--complete=${words[1,CURRENT-1]} $PREFIX" 2>/dev/null); then
        offers=(${(f)output})
        offers=("${(@)offers/$'\t'/:}")
        _describe wind offers
    else
        _files
    fi
}

if [[ -o interactive ]]; then
    (( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i; }
    compdef _wind_complete wind
fi
