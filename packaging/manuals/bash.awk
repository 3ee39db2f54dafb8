function put(    t, i, key, names, options, valued, paths) {
    for (t = 1; t <= topic_count; t++) {
        options = valued = paths = ""
        for (i = 1; i <= option_count[topics[t]]; i++) {
            key = topics[t] SUBSEP i
            names = " " trim(short[key] " " long[key])
            options = options " " long[key]
            if (takes_file(key) || takes_directory(key))
                paths = paths names
            if (value[key] != "")
                valued = valued names
        }
        printf "    '%s')\n", topics[t]
        printf "        words='%s' options='%s'\n", trim(words[topics[t]]), trim(options)
        printf "        valued='%s' paths='%s'\n        ;;\n", trim(valued), trim(paths)
    }
}
