# Object files come before libraries, so seeded_random.c takes the place of src/base/random.c.
add_library(fuzz_random OBJECT ../simulation/seeded_random.c)
target_include_directories(fuzz_random PUBLIC ../simulation)
target_link_libraries(fuzz_random PUBLIC unit_support)

file(GLOB target_sources CONFIGURE_DEPENDS fuzz_*.c)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(fuzz_targets STATIC ${target_sources} ${support_sources})
target_include_directories(fuzz_targets PUBLIC . ../simulation)
target_link_libraries(fuzz_targets PUBLIC unit_support)

add_executable(test_corpus test_corpus.c)
target_link_libraries(test_corpus PRIVATE fuzz_random fuzz_targets)
add_test(NAME test_corpus COMMAND test_corpus WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

# These need clang, so only `./dev fuzz` builds them.
foreach(source ${target_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} EXCLUDE_FROM_ALL entry.c)
    target_compile_definitions(${name} PRIVATE FUZZ_TARGET=${name})
    target_link_libraries(${name} PRIVATE fuzz_random fuzz_targets)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
foreach(name fuzz_admin fuzz_amqp fuzz_http fuzz_stomp)
    target_sources(${name} PRIVATE line_mutator.c)
endforeach()

# Tracing each comparison in the search for a similar key would take most of fuzz_config's time.
if(STOATMQ_SANITIZE MATCHES fuzzer)
    set_source_files_properties(../../src/config/text.c TARGET_DIRECTORY stoatmq_core
                                PROPERTIES COMPILE_OPTIONS -fno-sanitize-coverage=trace-cmp)
endif()
