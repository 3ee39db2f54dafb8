# bash completion for stoatmq, generated from its help.

# Sets what may follow a command: its words, its options, those with a value, and those with a path.
_stoatmq_describe() {
    case $1 in
@GENERATED@
    esac
}

_stoatmq() {
    local words options valued paths topic='' word i
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    _stoatmq_describe ''
    for ((i = 1; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ -n $word && " $words " == *" $word "* && " $valued " != *" ${COMP_WORDS[i - 1]} "* ]]; then
            topic=${topic:+$topic }$word
            _stoatmq_describe "$topic"
        fi
    done
    # Bash splits --option=value in three.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}

    COMPREPLY=()
    if [[ " $valued " == *" $previous "* ]]; then
        [[ " $paths " != *" $previous "* ]] || compopt -o default
    elif [[ $current == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$options" -- "$current")
    elif [[ -n $words ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
    else
        compopt -o default
    fi
}

complete -F _stoatmq stoatmq
