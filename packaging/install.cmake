# What `cmake --install` puts in place. The program finds its settings from PREFIX/bin, so the
# layout is fixed.
install(TARGETS stoatmq DESTINATION bin)
install(FILES README.md DESTINATION share/doc/stoatmq)
install(DIRECTORY docs examples DESTINATION share/doc/stoatmq PATTERN __pycache__ EXCLUDE
        PATTERN node_modules EXCLUDE)
install(SCRIPT packaging/install_service.cmake)

# These are made from the program's help, so it has to run here.
if(NOT STOATMQ_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
    set(manuals ${PROJECT_BINARY_DIR}/manuals)
    file(GLOB manual_sources CONFIGURE_DEPENDS packaging/manuals/*)
    add_custom_command(
        OUTPUT ${manuals}/stoatmq.1 ${manuals}/stoatmq.bash ${manuals}/stoatmq.zsh
               ${manuals}/stoatmq.fish
        COMMAND bash ${PROJECT_SOURCE_DIR}/packaging/manuals/generate.sh $<TARGET_FILE:stoatmq>
                ${manuals}
        DEPENDS stoatmq ${manual_sources}
        COMMENT "Generating the man page and the completions"
        VERBATIM)
    add_custom_target(stoatmq_manuals ALL DEPENDS ${manuals}/stoatmq.1)
    install(FILES ${manuals}/stoatmq.1 DESTINATION share/man/man1)
    install(FILES ${manuals}/stoatmq.bash DESTINATION share/bash-completion/completions
            RENAME stoatmq)
    install(FILES ${manuals}/stoatmq.zsh DESTINATION share/zsh/site-functions RENAME _stoatmq)
    install(FILES ${manuals}/stoatmq.fish DESTINATION share/fish/vendor_completions.d)
endif()
