// The daemon's gRPC services. What they are given must outlive them.
#pragma once

#include <memory>

#include "server/jobs/jobs.h"
#include "server/node/node.h"

namespace grpc {
class Service;
}

namespace reckon {

std::unique_ptr<grpc::Service> MakeAdminService(Node& node, Jobs& jobs);
std::unique_ptr<grpc::Service> MakeIngestService(Node& node);
std::unique_ptr<grpc::Service> MakePeerService(Node& node);
std::unique_ptr<grpc::Service> MakeRepairService(Node& node, Jobs& jobs);

}  // namespace reckon
