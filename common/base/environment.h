#pragma once

#include <string>
#include <vector>

namespace reckon {

// The tarball's launcher sets variables that point libraries into the tarball, and lists their
// names in this one, with spaces between. They would mislead the host's own programs.
inline constexpr const char* kLauncherVariables = "RECKON_LAUNCHER_VARIABLES";

// The environment in which the user started Reckon, as NAME=VALUE, to be given to a child process.
std::vector<std::string> UsersEnvironment();

}  // namespace reckon
