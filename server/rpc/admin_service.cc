#include <grpcpp/grpcpp.h>

#include "reckon/v1/admin.grpc.pb.h"
#include "server/jobs/jobs.h"
#include "server/rpc/gate.h"
#include "server/rpc/services.h"

namespace reckon {
namespace {

using grpc::ServerContext;
using grpc::ServerWriter;
using Stop = const std::stop_token&;

constexpr size_t kMaxCalls = 128;

template <typename Message>
absl::Status Write(ServerWriter<Message>* writer, const Message& message) {
  return writer->Write(message) ? absl::OkStatus() : Cancelled();
}

class AdminService final : public v1::AdminService::Service {
 public:
  AdminService(Node& node, Jobs& jobs) : node_(node), jobs_(jobs) {}

  grpc::Status Reconcile(ServerContext* context, const v1::ReconcileRequest* request,
                         ServerWriter<v1::ReconcileResponse>* writer) override {
    return gate_.Serve(context, "Reconcile", Access::kAdmin, [&](Stop stop) -> absl::Status {
      ASSIGN_OR_RETURN(const Jobs::Started started, jobs_.Start(*request));
      absl::Status watched = started.job->Watch(
          [&](const v1::ReconcileResponse& event) { return Write(writer, event); }, stop);
      if (started.is_new) started.job->Cancel();
      return watched;
    });
  }

  grpc::Status StartJob(ServerContext* context, const v1::StartJobRequest* request,
                        v1::StartJobResponse* response) override {
    return gate_.Serve(context, "StartJob", Access::kAdmin, [&](Stop) -> absl::Status {
      ASSIGN_OR_RETURN(const Jobs::Started started, jobs_.Start(request->reconcile()));
      *response->mutable_job() = started.job->Describe();
      return absl::OkStatus();
    });
  }

  grpc::Status GetJob(ServerContext* context, const v1::GetJobRequest* request,
                      v1::GetJobResponse* response) override {
    return OnJob(context, "GetJob", Access::kReader, request->id(), [&](Job& job, Stop) {
      *response->mutable_job() = job.Describe();
      return absl::OkStatus();
    });
  }

  grpc::Status WatchJob(ServerContext* context, const v1::WatchJobRequest* request,
                        ServerWriter<v1::WatchJobResponse>* writer) override {
    const EventSink sink = [writer](const v1::ReconcileResponse& event) {
      v1::WatchJobResponse response;
      *response.mutable_event() = event;
      return Write(writer, response);
    };
    return OnJob(context, "WatchJob", Access::kReader, request->id(),
                 [&](Job& job, Stop stop) { return job.Watch(sink, stop); });
  }

  grpc::Status ListJobs(ServerContext* context, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    return gate_.Serve(context, "ListJobs", Access::kReader, [&](Stop) -> absl::Status {
      ASSIGN_OR_RETURN(*response, jobs_.List(*request));
      return absl::OkStatus();
    });
  }

  grpc::Status ReadJob(ServerContext* context, const v1::ReadJobRequest* request,
                       v1::ReadJobResponse* response) override {
    return OnJob(context, "ReadJob", Access::kReader, request->id(),
                 [&](Job& job, Stop) -> absl::Status {
                   ASSIGN_OR_RETURN(*response, job.ReadPage(*request));
                   return absl::OkStatus();
                 });
  }

  grpc::Status CancelJob(ServerContext* context, const v1::CancelJobRequest* request,
                         v1::CancelJobResponse* response) override {
    // Whoever may start a repair may also stop one.
    const std::shared_ptr<Job> named = jobs_.Find(request->id()).value_or(nullptr);
    const bool as_repairer = named != nullptr &&
                             named->Describe().writing_case() != v1::Job::WRITING_NOT_SET &&
                             gate_.Authorize(*context, Access::kRepair).ok();
    const Access needed = as_repairer ? Access::kRepair : Access::kAdmin;
    return OnJob(context, "CancelJob", needed, request->id(), [&](Job& job, Stop stop) {
      job.Cancel();
      absl::Status ended = job.AwaitEnd(stop);
      *response->mutable_job() = job.Describe();
      return ended;
    });
  }

  grpc::Status Refresh(ServerContext* context, const v1::RefreshRequest* request,
                       ServerWriter<v1::RefreshResponse>* writer) override {
    return gate_.Serve(context, "Refresh", Access::kAdmin, [&](Stop stop) -> absl::Status {
      ASSIGN_OR_RETURN(const DatasetLoan dataset,
                       node_.FindDataset(request->dataset(), Cancelling(context)));
      return dataset->Refresh(
          [&](const v1::RefreshResponse& event) { return Write(writer, event); }, stop);
    });
  }

  grpc::Status GetStatus(ServerContext* context, const v1::GetStatusRequest* /*request*/,
                         v1::GetStatusResponse* response) override {
    return gate_.Serve(context, "GetStatus", Access::kReader, [&](Stop) {
      *response = jobs_.Status();
      return absl::OkStatus();
    });
  }

  grpc::Status Identify(ServerContext* context, const v1::IdentifyRequest* /*request*/,
                        v1::IdentifyResponse* response) override {
    return gate_.Serve(context, "Identify", Access::kPeer, [&](Stop) {
      response->set_instance(node_.instance());
      return absl::OkStatus();
    });
  }

  grpc::Status DeliverResults(ServerContext* context, const v1::DeliverResultsRequest* request,
                              v1::DeliverResultsResponse* /*response*/) override {
    return gate_.Serve(context, "DeliverResults", Access::kPeer,
                       [&](Stop) { return jobs_.Receive(*request); });
  }

 private:
  grpc::Status OnJob(ServerContext* context, const char* method, Access needed,
                     const std::string& id, absl::FunctionRef<absl::Status(Job&, Stop)> handle) {
    return gate_.Serve(context, method, needed, [&](Stop stop) -> absl::Status {
      ASSIGN_OR_RETURN(const std::shared_ptr<Job> job, jobs_.Find(id));
      return handle(*job, stop);
    });
  }

  Node& node_;
  Jobs& jobs_;
  Gate gate_{node_, kMaxCalls};
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAdminService(Node& node, Jobs& jobs) {
  return std::make_unique<AdminService>(node, jobs);
}

}  // namespace reckon
