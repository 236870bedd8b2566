#pragma once

#include <grpcpp/grpcpp.h>

#include <stop_token>

#include "client/rpc/endpoint.h"
#include "common/base/status.h"
#include "common/net/grpc.h"
#include "reckon/v1/admin.grpc.pb.h"

namespace reckon {

// Calls a daemon's admin service, or streams from its repair service. `stop` cancels a call.
class AdminCalls {
 public:
  using Stub = v1::AdminService::Stub;

  static absl::StatusOr<AdminCalls> Open(const Endpoint& endpoint, const std::stop_token& stop) {
    ASSIGN_OR_RETURN(Connection connection, Connect(endpoint));
    return AdminCalls(std::move(connection), stop);
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Ask(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                            Response*),
                               const Request& request) const {
    constexpr std::chrono::seconds kTimeout(60);
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + kTimeout);
    const std::stop_callback cancel(stop_, [&context] { context.TryCancel(); });
    Response response;
    RETURN_IF_ERROR(FromGrpc((Stub(connection_.channel).*method)(&context, request, &response),
                             connection_.address));
    return response;
  }

  // A failure of `visit` ends the call.
  template <typename AnyStub, typename Request, typename Response, typename Visit>
  absl::Status Stream(std::unique_ptr<grpc::ClientReader<Response>> (AnyStub::*method)(
                          grpc::ClientContext*, const Request&),
                      const Request& request, Visit visit) const {
    grpc::ClientContext context;
    const std::stop_callback cancel(stop_, [&context] { context.TryCancel(); });
    const auto stream = (AnyStub(connection_.channel).*method)(&context, request);
    absl::Status status;
    for (Response response; status.ok() && stream->Read(&response);) status = visit(response);
    if (!status.ok()) context.TryCancel();
    if (stop_.stop_requested()) status.Update(Cancelled());
    status.Update(FromGrpc(stream->Finish(), connection_.address));
    return status;
  }

 private:
  AdminCalls(Connection connection, std::stop_token stop)
      : connection_(std::move(connection)), stop_(std::move(stop)) {}

  Connection connection_;
  std::stop_token stop_;
};

}  // namespace reckon
