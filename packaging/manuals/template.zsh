#compdef stoatmq
# zsh completion for stoatmq, generated from its help.

_stoatmq_describe() {
    case $1 in
@GENERATED@
    esac
}

local -a below specs
local topic='' word context state state_descr line
local -A opt_args
_stoatmq_describe ''
for word in "${(@)words[2,CURRENT-1]}"; do
    if (( ${${(@)below%%:*}[(Ie)$word]} )); then
        topic=${topic:+$topic }$word
        _stoatmq_describe "$topic"
    fi
done

_arguments "${specs[@]}" '*: :->operand' && return
[[ $state == operand ]] || return
if (( $#below )); then
    _describe command below
else
    _files
fi
