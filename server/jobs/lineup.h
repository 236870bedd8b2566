// Which nodes a job compares.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "reckon/v1/admin.pb.h"
#include "server/jobs/peers.h"
#include "server/node/node.h"

namespace reckon {

// This many targets are compared at once, so that a slow or absent one holds up no other.
inline constexpr size_t kMaxNodesAtOnce = 8;

struct Lineup {
  struct Target {
    std::string name;
    // Whether the result goes into status and metrics. That takes a whole copy, and not a lone
    // shard, that is compared with the source that the config names.
    bool tracked = false;
    // Set once it, or the source, has not answered. It is then not asked again, since each further
    // try would wait out a time-out.
    absl::Status absence;
    // It and the source are both files. This is known once their tables have been listed.
    bool between_files = false;
  };

  std::string source;
  // False if the request names another source than the config does.
  bool source_is_own = false;
  std::vector<Target> targets;
};

// Refuses a request that is wrong whatever the databases hold, such as one for an unknown peer.
absl::Status CheckRequest(const Config& config, const v1::ReconcileRequest& request);

// Fills in what a checked request leaves open, which may take asking the peers.
absl::StatusOr<Lineup> ChooseLineup(Node& node, Peers& peers, const v1::ReconcileRequest& request,
                                    const std::stop_token& stop);

// The peers that hold a whole copy: all but those that another lists among its shards.
std::vector<std::string> WholePeers(const Config& config);

// `name` is that of this node or of a peer.
absl::StatusOr<Side> OpenSide(Node& node, Peers& peers, const std::string& name,
                              const std::stop_token& stop);

}  // namespace reckon
