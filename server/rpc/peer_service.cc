#include "common/base/text.h"
#include "common/net/grpc.h"
#include "common/protocol/limits.h"
#include "common/protocol/responder.h"
#include "reckon/v1/catalog.pb.h"
#include "reckon/v1/peer.grpc.pb.h"
#include "server/rpc/gate.h"
#include "server/rpc/services.h"

namespace reckon {
namespace {

constexpr size_t kMaxCalls = 128;

class PeerService final : public v1::PeerService::Service {
 public:
  explicit PeerService(Node& node) : node_(node) {}

  grpc::Status Exchange(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<v1::ExchangeResponse, v1::ExchangeRequest>* stream) override {
    // The caller times this, to learn what a round trip costs.
    stream->SendInitialMetadata();
    const auto emit = [stream](const v1::ExchangeResponse& frame) {
      return stream->Write(frame) ? absl::OkStatus() : Cancelled();
    };
    return gate_.Serve(context, "Exchange", Access::kPeer, [&](const std::stop_token& stop) {
      const std::jthread limit = CancelAfter(kMaxExchangeTime, *context);
      Responder responder(node_.host(Cancelling(context)), emit, stop);
      for (v1::ExchangeRequest request; stream->Read(&request);) {
        RETURN_IF_ERROR(responder.Answer(request));
      }
      return absl::OkStatus();
    });
  }

  grpc::Status ListTables(grpc::ServerContext* context, const v1::ListTablesRequest* request,
                          v1::ListTablesResponse* response) override {
    return gate_.Serve(
        context, "ListTables", Access::kPeer, [&](const std::stop_token& stop) -> absl::Status {
          ASSIGN_OR_RETURN(const DatasetLoan dataset,
                           node_.FindDataset(request->dataset(), Cancelling(context)));
          ASSIGN_OR_RETURN(const std::vector<std::string> tables, dataset->ListTables(stop));
          for (const std::string& table : tables) response->add_tables(ValidUtf8(table));
          response->set_is_file(node_.config().datasets.at(request->dataset()).is_file);
          return absl::OkStatus();
        });
  }

  grpc::Status ReadCatalog(grpc::ServerContext* context, const v1::ReadCatalogRequest* request,
                           grpc::ServerWriter<v1::ReadCatalogResponse>* stream) override {
    return gate_.Serve(
        context, "ReadCatalog", Access::kPeer, [&](const std::stop_token& stop) -> absl::Status {
          ASSIGN_OR_RETURN(const DatasetLoan dataset,
                           node_.FindDataset(request->dataset(), Cancelling(context)));
          v1::Catalog catalog;
          RETURN_IF_ERROR(dataset->ReadCatalog(*request, catalog, stop));
          const std::string bytes = catalog.SerializeAsString();
          for (size_t start = 0; start < bytes.size(); start += kMaxFrameBytes) {
            v1::ReadCatalogResponse part;
            part.set_data(bytes.substr(start, kMaxFrameBytes));
            if (!stream->Write(part)) return Cancelled();
          }
          return absl::OkStatus();
        });
  }

 private:
  Node& node_;
  Gate gate_{node_, kMaxCalls};
};

}  // namespace

std::unique_ptr<grpc::Service> MakePeerService(Node& node) {
  return std::make_unique<PeerService>(node);
}

}  // namespace reckon
