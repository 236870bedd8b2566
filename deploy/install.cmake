# What `cmake --install` puts beside the two programs.
set(deploy ${CMAKE_CURRENT_LIST_DIR})

install(FILES README.md CHANGELOG.md ${deploy}/reckon.example.toml DESTINATION share/doc/reckon)
install(DIRECTORY docs DESTINATION share/doc/reckon)
install(DIRECTORY proto DESTINATION share/reckon FILES_MATCHING PATTERN *.proto)
install(FILES ${deploy}/monitoring/alerts.yaml ${deploy}/monitoring/dashboard.json
        DESTINATION share/reckon)
install(PROGRAMS ${deploy}/demo.sh DESTINATION share/reckon)
foreach(program reckon reckond)
  install(FILES ${deploy}/completion.bash DESTINATION share/bash-completion/completions
          RENAME ${program})
endforeach()
install(FILES ${deploy}/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME reckon.conf)

# The unit names the prefix, which `--prefix` can change as late as this.
install(CODE "set(template [[${deploy}/systemd/reckond.service.in]])")
install(CODE [[
  get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
  set(unit "${prefix}/lib/systemd/system/reckond.service")
  message(STATUS "Installing: $ENV{DESTDIR}${unit}")
  configure_file("${template}" "$ENV{DESTDIR}${unit}" @ONLY NO_SOURCE_PERMISSIONS)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${unit}")
]])

# tarball/build.sh compiles the launcher by itself. This tells clang-tidy how.
add_library(launcher OBJECT EXCLUDE_FROM_ALL ${deploy}/tarball/launcher.cc)
