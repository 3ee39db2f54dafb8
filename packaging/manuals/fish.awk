function quote(text) {
    gsub(/[\\']/, "\\\\&", text)
    return "'" text "'"
}

function put(    t, i, key, start, count, names) {
    printf "set -g __stoatmq_topics"
    for (t = 2; t <= topic_count; t++)
        printf " %s", quote(topics[t])
    print ""
    for (t = 1; t <= topic_count; t++) {
        start = "complete -c stoatmq -n \"__stoatmq_is_at " quote(topics[t]) "\""
        count = split(words[topics[t]], names, " ")
        for (i = 1; i <= count; i++)
            print start " -f -a " names[i] " -d " quote(summary[below(topics[t], names[i])])
        for (i = 1; i <= option_count[topics[t]]; i++) {
            key = topics[t] SUBSEP i
            printf "%s -l %s", start, substr(long[key], 3)
            if (short[key] != "")
                printf " -s %s", substr(short[key], 2)
            if (value[key] != "")
                printf " %s", (takes_file(key) || takes_directory(key) ? "-r -F" : "-x")
            print " -d " quote(meaning[key])
        }
    }
}
