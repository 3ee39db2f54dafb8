# Installs the unit and the settings. It runs at install time, since --prefix may change their paths.
get_filename_component(PREFIX "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
string(REGEX REPLACE "/$" "" PREFIX "${PREFIX}")
# As in src/config/usual_file.c.
if(PREFIX STREQUAL "/usr")
    set(SETTINGS_DIR /etc/stoatmq)
else()
    set(SETTINGS_DIR "${PREFIX}/etc/stoatmq")
endif()

set(unit "${PREFIX}/lib/systemd/system/stoatmq.service")
message(STATUS "Installing: $ENV{DESTDIR}${unit}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/stoatmq.service.in" "$ENV{DESTDIR}${unit}" @ONLY
               NO_SOURCE_PERMISSIONS)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${unit}")

set(settings "$ENV{DESTDIR}${SETTINGS_DIR}/stoatmq.yaml")
if(EXISTS "${settings}" OR IS_SYMLINK "${settings}")
    message(STATUS "Keeping: ${settings}")
else()
    # Not in the manifest, so that uninstalling by that leaves the operator's settings.
    message(STATUS "Installing: ${settings}")
    configure_file("${CMAKE_CURRENT_LIST_DIR}/stoatmq.yaml" "${settings}" COPYONLY
                   NO_SOURCE_PERMISSIONS)
endif()
