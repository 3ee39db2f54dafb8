# Writes the dashboard's files as the C table that admin/dashboard.h declares. It happens while
# CMake configures, which it does again whenever one of them changes.
function(embed_web_files output)
    set(root ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    set(type.html "text/html; charset=utf-8")
    set(type.css "text/css; charset=utf-8")
    set(type.js "text/javascript; charset=utf-8")
    set(type.svg "image/svg+xml")
    file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${root}
         ${root}/*.html ${root}/*.css ${root}/*.js ${root}/*.svg)

    foreach(name IN LISTS names)
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${root}/${name})
        get_filename_component(extension ${name} LAST_EXT)
        file(READ ${root}/${name} hex HEX)
        string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
        file(SIZE ${root}/${name} size)
        string(SHA1 digest "${hex}")
        string(APPEND rows "    {\"/web/${name}\", \"${type${extension}}\", \"\\\"${digest}\\\"\",\n"
                           "     ${size}, \"${bytes}\"},\n")
    endforeach()

    file(CONFIGURE OUTPUT ${output} @ONLY CONTENT
         "#include \"admin/dashboard.h\"\n\nconst struct web_file web_files[] = {\n@rows@    {0},\n};\n")
endfunction()
