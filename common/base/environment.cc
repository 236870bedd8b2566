#include "common/base/environment.h"

#include <absl/strings/str_split.h>
#include <unistd.h>

#include <cstdlib>
#include <set>

namespace reckon {

std::vector<std::string> UsersEnvironment() {
  const char* const listed = secure_getenv(kLauncherVariables);
  std::set<std::string> left_out = absl::StrSplit(listed == nullptr ? "" : listed, ' ');
  left_out.insert(kLauncherVariables);
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string variable = *entry;
    if (!left_out.contains(variable.substr(0, variable.find('=')))) environment.push_back(variable);
  }
  return environment;
}

}  // namespace reckon
