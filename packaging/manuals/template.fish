# fish completion for stoatmq, generated from its help.

function __stoatmq_is_at
    set -l topic ''
    for word in (commandline -opc)[2..]
        set -l longer (string trim -- "$topic $word")
        contains -- $longer $__stoatmq_topics; and set topic $longer
    end
    test "$topic" = "$argv[1]"
end

@GENERATED@
