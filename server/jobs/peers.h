#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/synchronization/mutex.h>

#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "common/net/grpc.h"
#include "common/protocol/side.h"
#include "reckon/v1/admin.pb.h"
#include "reckon/v1/catalog.pb.h"
#include "server/node/node.h"

namespace reckon {

// The calling end of the peer service. It keeps a connection to each address, made when first
// needed. A call fails if the node's config no longer has the peer. The node must outlive this.
// Thread-safe.
class Peers {
 public:
  explicit Peers(const Node& node) : node_(node) {}

  absl::StatusOr<Side> OpenSide(const std::string& peer, const std::stop_token& stop);

  // Lists the tables of all of the peer's shards. The peer is a file only if each shard is one.
  absl::StatusOr<v1::ListTablesResponse> ListTables(const std::string& peer,
                                                    const std::string& dataset,
                                                    const std::stop_token& stop);

  // Fails for a peer of several shards, which have a catalog each.
  absl::StatusOr<v1::Catalog> ReadCatalog(const std::string& peer,
                                          const v1::ReadCatalogRequest& request,
                                          const std::stop_token& stop);

  // Tells each of the peer's shards what a job found there. It gives up after a few seconds.
  absl::Status Deliver(const std::string& peer, const v1::DeliverResultsRequest& results,
                       const std::stop_token& stop);

  // Whether one of the peer's addresses leads to that daemon. No address that has answered is asked
  // again, so `instance` must be this process's.
  absl::StatusOr<bool> Includes(const std::string& peer, uint64_t instance,
                                const std::stop_token& stop);

 private:
  absl::StatusOr<std::vector<Address>> AddressesOf(const std::string& peer) const;
  absl::StatusOr<uint64_t> InstanceAt(const Address& address, const std::stop_token& stop);
  absl::StatusOr<std::shared_ptr<grpc::Channel>> ChannelTo(const Address& address);

  const Node& node_;
  absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<grpc::Channel>> channels_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, uint64_t> instances_ ABSL_GUARDED_BY(mutex_);
  std::filesystem::file_time_type certificates_changed_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
