#include <CLI/CLI.hpp>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "common/base/exhaustion.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/base/tuning.h"
#include "common/base/version.h"
#include "common/net/grpc.h"
#include "server/daemon.h"

namespace reckon {
namespace {

constexpr int kExitError = 2;

absl::Status Serve(ConfigFile& file) {
  // Sockets and state are for the daemon's own user alone.
  umask(0077);
  // A closed socket, or a limit on file size, is then a write that fails.
  for (const int number : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(number, SIG_IGN));
  // Each table's state keeps a few files open.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  BlockHangups();
  const std::stop_token stop = StopOnSignals();
  spdlog::set_default_logger(spdlog::stderr_logger_mt("reckond"));
  spdlog::set_pattern("time=%Y-%m-%dT%H:%M:%S.%eZ level=%l event=%v",
                      spdlog::pattern_time_type::utc);
  RouteGrpcLog([](const char* message) { spdlog::warn("grpc message={}", Quoted(message)); });
  return RunDaemon(file, stop);
}

int Main(int argc, char** argv) {
  CLI::App app("Runs beside a database, and compares its tables with those of its peers.",
               "reckond");
  app.set_version_flag("--version", Version());
  std::string config_file;
  app.add_option("--config", config_file, "The TOML config")->required()->type_name("FILE");
  std::string node;
  app.add_option("--node", node, "In place of the config's `node`")->type_name("NAME");
  bool watch = false;
  app.add_flag("--watch", watch, "Reload the config when it changes, and not only on SIGHUP");
  bool validate = false;
  app.add_flag("--validate", validate, "Only read the config, and say what is wrong with it");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitError;
  }
  ConfigFile file(config_file, node, watch);
  const absl::Status status =
      UnlessExhausted([&] { return validate ? file.Read().status() : Serve(file); });
  if (status.ok()) return 0;
  fmt::print(stderr, "reckond: {}\n", Inert(WithWayOut(MessageOf(status))));
  return kExitError;
}

}  // namespace
}  // namespace reckon

int main(int argc, char** argv) {
  reckon::TuneLibraries();
  reckon::ExitOnExhaustion("reckond");
  try {
    return reckon::Main(argc, argv);
  } catch (const std::exception& error) {
    spdlog::critical("failed message={}", reckon::Quoted(error.what()));
    return reckon::kExitError;
  }
}
