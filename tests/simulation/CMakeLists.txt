# Object files come before libraries, so seeded_random.c takes the place of src/base/random.c.
file(GLOB simulation_sources CONFIGURE_DEPENDS *.c)
list(FILTER simulation_sources EXCLUDE REGEX "/(main|test_simulation)\\.c$")
add_library(simulation OBJECT ${simulation_sources})
target_link_libraries(simulation PUBLIC unit_support)

add_executable(simulate main.c)
target_link_libraries(simulate PRIVATE simulation)

add_executable(test_simulation test_simulation.c)
target_link_libraries(test_simulation PRIVATE simulation)
add_test(NAME test_simulation COMMAND test_simulation)
