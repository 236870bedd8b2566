#include <grpcpp/grpcpp.h>
#include <spdlog/spdlog.h>

#include "common/base/text.h"
#include "reckon/v1/repair.grpc.pb.h"
#include "server/repair/repairs.h"
#include "server/rpc/gate.h"
#include "server/rpc/services.h"

namespace reckon {
namespace {

using grpc::ServerContext;
using grpc::ServerWriter;

constexpr size_t kMaxCalls = 32;

class RepairService final : public v1::RepairService::Service {
 public:
  RepairService(Node& node, Jobs& jobs) : node_(node), jobs_(jobs) {}

  grpc::Status Repair(ServerContext* context, const v1::RepairRequest* request,
                      ServerWriter<v1::RepairResponse>* writer) override {
    return Serve(context, "Repair", StartRepair, *request, *writer);
  }

  grpc::Status Undo(ServerContext* context, const v1::UndoRequest* request,
                    ServerWriter<v1::UndoResponse>* writer) override {
    return Serve(context, "Undo", StartUndo, *request, *writer);
  }

 private:
  template <typename Start, typename Request, typename Response>
  grpc::Status Serve(ServerContext* context, const char* method, Start start,
                     const Request& request, ServerWriter<Response>& writer) {
    const EventSink sink = [&writer](const v1::ReconcileResponse& event) {
      Response response;
      *response.mutable_event() = event;
      return writer.Write(response) ? absl::OkStatus() : Cancelled();
    };
    return gate_.Serve(context, method, Access::kRepair, [&](const std::stop_token& stop) {
      const std::string caller = CallerOf(*context);
      const absl::StatusOr<Jobs::Started> started = start(node_, jobs_, request, caller);
      if (!started.ok()) {
        spdlog::warn("repair_refused method={} caller={} why={}", method, Quoted(caller),
                     Quoted(MessageOf(started.status())));
        return started.status();
      }
      if (request.detach()) {
        v1::ReconcileResponse event;
        *event.mutable_job() = started->job->Describe();
        return sink(event);
      }
      absl::Status watched = started->job->Watch(sink, stop);
      if (started->is_new) started->job->Cancel();
      return watched;
    });
  }

  Node& node_;
  Jobs& jobs_;
  Gate gate_{node_, kMaxCalls};
};

}  // namespace

std::unique_ptr<grpc::Service> MakeRepairService(Node& node, Jobs& jobs) {
  return std::make_unique<RepairService>(node, jobs);
}

}  // namespace reckon
