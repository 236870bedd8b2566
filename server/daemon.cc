#include "server/daemon.h"

#include <fmt/format.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/service_type.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/config/changes.h"
#include "common/net/grpc.h"
#include "server/rpc/services.h"
#include "server/store/state_folder.h"

namespace reckon {
namespace {

// gRPC would replace a socket without asking whether anyone is listening on it.
absl::Status PrepareSocket(const std::filesystem::path& path) {
  RETURN_IF_ERROR(MakePrivateFolder(path.parent_path()));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.native().copy(address.sun_path, sizeof address.sun_path - 1);
  const Descriptor probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return absl::OkStatus();
  }
  return Fail(Reason::kBadInput, "another process is listening on {}", path.string());
}

void Reload(absl::StatusOr<Config> read, Node& node, Jobs& jobs) {
  const Config& before = node.config();
  if (const absl::Status status = node.Reload(std::move(read)); !status.ok()) {
    spdlog::error("reload_refused why={}", Quoted(MessageOf(status)));
    return;
  }
  jobs.Reconfigure();
  spdlog::info("reloaded {}", DescribeChanges(before, node.config()));
}

}  // namespace

absl::Status RunDaemon(ConfigFile& file, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Config config, file.Read());
  ASSIGN_OR_RETURN(const Descriptor lock, ClaimStateFolder(config.state_dir, config.filters));
  Metrics metrics;
  Node node(config, metrics);
  Jobs jobs(node);
  std::shared_ptr<void> metrics_server;
  if (config.metrics) {
    ASSIGN_OR_RETURN(metrics_server,
                     metrics.Serve(*config.metrics, [&jobs] { return jobs.Status(); }));
  }

  const std::array services = {MakeAdminService(node, jobs), MakeIngestService(node),
                               MakePeerService(node), MakeRepairService(node, jobs)};

  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  ConfigureServer(builder);
  for (const auto& service : services) builder.RegisterService(service.get());
  std::vector<std::string> listening;
  for (const Address& address : config.listen) {
    if (address.is_unix()) RETURN_IF_ERROR(PrepareSocket(address.socket()));
    RETURN_IF_ERROR(AddListener(builder, address, config.tls));
    listening.push_back(address.text());
  }
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) {
    return Fail(Reason::kBadInput, "cannot listen on {}: an address is in use, or not this host's",
                fmt::join(listening, ", "));
  }
  spdlog::info("started node={} version={} listen={}", config.node, Version(),
               fmt::join(listening, ","));

  while (file.AwaitReload(stop)) Reload(file.Read(), node, jobs);
  jobs.Stop();
  server->Shutdown(std::chrono::system_clock::now());
  spdlog::info("stopped node={}", config.node);
  return absl::OkStatus();
}

}  // namespace reckon
