function quote(text) {
    gsub(/'/, "'\\''", text)
    return "'" text "'"
}

function put_option(name, key,    text, label, argument) {
    text = meaning[key]
    gsub(/[][]/, "\\\\&", text)
    label = value[key]
    gsub(/:/, "\\:", label)
    if (label != "")
        argument = ":" label ":" (takes_file(key) ? "_files" : takes_directory(key) ? "_files -/" : " ")
    print "            " quote("*" name "[" text "]" argument)
}

function put(    t, i, key, count, names, text) {
    for (t = 1; t <= topic_count; t++) {
        print "    " quote(topics[t]) ")\n        below=("
        count = split(words[topics[t]], names, " ")
        for (i = 1; i <= count; i++) {
            text = summary[below(topics[t], names[i])]
            print "            " quote(names[i] (text == "" ? "" : ":" text))
        }
        print "        )\n        specs=("
        for (i = 1; i <= option_count[topics[t]]; i++) {
            key = topics[t] SUBSEP i
            put_option(long[key], key)
            if (short[key] != "")
                put_option(short[key], key)
        }
        print "        )\n        ;;"
    }
}
