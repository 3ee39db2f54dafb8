cmake_minimum_required(VERSION 3.22)
project(stoatmq VERSION 0.1.0 LANGUAGES C CXX)

option(STOATMQ_WERROR "Treat warnings as errors" OFF)
option(STOATMQ_TESTS "Build the unit tests" OFF)
set(STOATMQ_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# No NDEBUG: stopping on a broken invariant is safer than writing its result to disk.
set(CMAKE_C_FLAGS_RELEASE "-O3 -g -fno-plt")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g")

add_compile_definitions(_GNU_SOURCE STOATMQ_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wundef -Wwrite-strings
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
if(STOATMQ_WERROR)
    add_compile_options(-Werror)
endif()
if(STOATMQ_SANITIZE)
    add_compile_options(-fsanitize=${STOATMQ_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${STOATMQ_SANITIZE})
    set(CMAKE_C_FLAGS_RELEASE "-O1 -g1")
    set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
elseif(CMAKE_BUILD_TYPE STREQUAL "Release")
    set(is_optimised ON)
    set(hardening -fPIE -fstack-protector-strong -fstack-clash-protection)
    add_compile_options(${hardening} -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
    add_link_options(${hardening} -pie LINKER:-z,relro,-z,now,-z,noexecstack)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET libuv yaml-0.1 libxxhash openssl>=3
                  libpcre2-8 libxcrypt jansson)
find_library(WSLAY_LIBRARY wslay REQUIRED)

# Some builds of libxxhash can choose the processor's widest instructions at run time.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::LIBRARIES)
check_symbol_exists(XXH3_64bits_withSeed_dispatch xxh_x86dispatch.h HAS_XXHASH_DISPATCH)
unset(CMAKE_REQUIRED_LIBRARIES)
if(HAS_XXHASH_DISPATCH)
    set_property(SOURCE src/store/format.c APPEND PROPERTY COMPILE_DEFINITIONS HAS_XXHASH_DISPATCH)
endif()

# Debian 12 has no libllhttp, but node-llhttp installs its sources.
pkg_check_modules(LLHTTP QUIET IMPORTED_TARGET libllhttp)
if(LLHTTP_FOUND)
    add_library(http_parser ALIAS PkgConfig::LLHTTP)
else()
    find_path(LLHTTP_SOURCE_DIR llhttp.c PATHS /usr/share/llhttp REQUIRED)
    find_path(LLHTTP_HEADER_DIR llhttp.h PATHS /usr/share/include/llhttp REQUIRED)
    file(GLOB llhttp_sources ${LLHTTP_SOURCE_DIR}/*.c)
    add_library(http_parser STATIC ${llhttp_sources})
    target_include_directories(http_parser SYSTEM PUBLIC ${LLHTTP_HEADER_DIR})
    target_compile_definitions(http_parser PRIVATE LLHTTP_STRICT_MODE=1)
    target_compile_options(http_parser PRIVATE -w)
endif()

# toml++ runs once, at start, so it is built for size: from its headers, outside link-time
# optimisation, and with only those parts of the C++ library that it uses. Loading the whole
# shared library would cost every start time and memory.
pkg_check_modules(TOML REQUIRED tomlplusplus)
add_library(stoatmq_toml STATIC src/config/toml_parser.cpp)
target_include_directories(stoatmq_toml PRIVATE src)
target_include_directories(stoatmq_toml SYSTEM PRIVATE ${TOML_INCLUDE_DIRS})
target_compile_options(stoatmq_toml PRIVATE -Os -g1 -fno-exceptions)
if(NOT STOATMQ_SANITIZE)
    target_link_options(stoatmq_toml INTERFACE -static-libstdc++ -static-libgcc -Wl,--gc-sections)
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/cli/[^/]*$")
include(web/embed.cmake)
embed_web_files(${PROJECT_BINARY_DIR}/web_files.c)
list(APPEND core_sources ${PROJECT_BINARY_DIR}/web_files.c)
function(add_core name)
    add_library(${name} STATIC ${core_sources})
    target_include_directories(${name} PUBLIC src)
    target_link_libraries(${name} PRIVATE stoatmq_toml)
    target_link_libraries(${name} PUBLIC PkgConfig::LIBRARIES Threads::Threads m)
    target_link_libraries(${name} PUBLIC http_parser ${WSLAY_LIBRARY})
endfunction()
add_core(stoatmq_core)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(stoatmq ${cli_sources})
target_link_libraries(stoatmq PRIVATE stoatmq_core)

if(is_optimised)
    set_target_properties(stoatmq stoatmq_core PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
    # By default GCC spends its allowance for inlining before it reaches the way of a message.
    target_compile_options(stoatmq_core PUBLIC
        "$<$<COMPILE_LANG_AND_ID:C,GNU>:--param=inline-unit-growth=200>"
        "$<$<COMPILE_LANG_AND_ID:C,GNU>:--param=max-inline-insns-auto=100>")
    # What no message passes through would only use up that allowance, and grow the binary.
    set(cold_sources ${core_sources} ${cli_sources})
    list(FILTER cold_sources INCLUDE REGEX
         "/src/(admin|auth|cli|config|http|keycloak|maintenance)/[^/]*$")
    set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS "-O2;-fno-lto")
endif()

include(packaging/install.cmake)

if(STOATMQ_TESTS)
    if(is_optimised)
        # Link-time optimisation would compile the whole broker again for each test program.
        add_compile_options(-O2 -g0)
        add_core(tested_core)
    else()
        add_library(tested_core ALIAS stoatmq_core)
    endif()
    enable_testing()
    add_subdirectory(tests/unit)
    add_subdirectory(tests/simulation)
    add_subdirectory(tests/fuzz)
endif()
