// bin/reckon and bin/reckond of the tarball. The real programs need libraries that the host may
// lack, and a C library that may be newer than the host's. This program is linked statically, so it
// needs nothing. It becomes the real program of its own name, under the tarball's loader and
// libraries.

#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

#include "common/base/environment.h"

// NOLINTBEGIN(concurrency-mt-unsafe): this program has one thread.
namespace {

namespace fs = std::filesystem;

constexpr int kExitError = 2;

// Where distributions keep their certificate authorities. The bundled OpenSSL knows only Debian's
// way.
constexpr std::array kAuthorityFiles = {
    "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Alpine, Arch
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Red Hat
    "/etc/pki/tls/certs/ca-bundle.crt",                   // Red Hat, under its older name
    "/etc/ssl/ca-bundle.pem",                             // SUSE
    "/etc/ssl/cert.pem",
};

// Sets a variable unless the user has, and lists it among those that child processes do not
// inherit.
void SetDefault(const std::string& name, const std::string& value) {
  if (getenv(name.c_str()) != nullptr) return;
  setenv(name.c_str(), value.c_str(), 1);
  const char* const listed = getenv(reckon::kLauncherVariables);
  const std::string list = listed == nullptr ? name : listed + (" " + name);
  setenv(reckon::kLauncherVariables, list.c_str(), 1);
}

// A search path cannot hold a colon, so a folder with one is named through a descriptor.
std::string ForSearchPath(const fs::path& folder) {
  if (folder.string().find(':') == std::string::npos) return folder;
  return "/proc/self/fd/" + std::to_string(open(folder.c_str(), O_PATH));
}

// Points the libraries to the modules that they load later, and to the host's certificates.
void SetEnvironment(const fs::path& libraries) {
  SetDefault("GCONV_PATH", ForSearchPath(libraries / "gconv"));
  SetDefault("MARIADB_PLUGIN_DIR", libraries / "mariadb");
  SetDefault("SSL_CERT_DIR", "/etc/ssl/certs");
  for (const char* const file : kAuthorityFiles) {
    if (access(file, R_OK) == 0) SetDefault("SSL_CERT_FILE", file);
  }
}

}  // namespace

int main(int argc, char** argv) {
  // Unlike /proc/self/exe, this also works where /proc is not mounted.
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const char* const started_as = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  std::error_code error;
  const fs::path self = fs::canonical(started_as, error);
  const fs::path root = self.parent_path().parent_path();
  const fs::path libraries = root / "lib/reckon";
  SetEnvironment(libraries);

  // The loader has a copy under each program's name, since ps and pgrep show the name of that file.
  const fs::path loader = libraries / "loader" / self.filename();
  const fs::path program = root / "libexec" / self.filename();
  // The option takes the place of LD_LIBRARY_PATH, and child processes do not inherit it.
  std::vector<const char*> arguments = {argv[0], "--library-path", "$ORIGIN/../lib/reckon",
                                        program.c_str()};
  arguments.insert(arguments.end(), argv + 1, argv + argc);
  arguments.push_back(nullptr);
  execv(loader.c_str(), const_cast<char* const*>(arguments.data()));
  std::fprintf(stderr,
               "%s: cannot run %s: %s\nKeep the unpacked folder whole. To have the program in "
               "another place, make a symbolic link to it.\n",
               started_as, loader.c_str(), std::strerror(errno));
  return kExitError;
}
// NOLINTEND(concurrency-mt-unsafe)
