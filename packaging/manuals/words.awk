# Prints what may follow the one topic that was read.
function put() {
    print words[topic]
}

END { put() }
