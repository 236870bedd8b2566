#include <grpcpp/grpcpp.h>

#include "common/protocol/messages.h"
#include "reckon/v1/ingest.grpc.pb.h"
#include "server/ingest/incoming_batch.h"
#include "server/node/node.h"
#include "server/rpc/gate.h"
#include "server/rpc/services.h"

namespace reckon {
namespace {

constexpr size_t kMaxCalls = 16;

class IngestService final : public v1::IngestService::Service {
 public:
  using Stream = grpc::ServerReaderWriter<v1::IngestResponse, v1::IngestRequest>;

  explicit IngestService(Node& node) : node_(node) {}

  grpc::Status Ingest(grpc::ServerContext* context, Stream* stream) override {
    return gate_.Serve(context, "Ingest", Access::kIngest, [&](const std::stop_token& stop) {
      return Receive(*stream, Cancelling(context), stop);
    });
  }

 private:
  absl::Status Receive(Stream& stream, const Recall& recall, const std::stop_token& stop) {
    DatasetLoan dataset;
    std::optional<IncomingBatch> batch;
    for (v1::IngestRequest request; stream.Read(&request);) {
      if (!batch) {
        ASSIGN_OR_RETURN(dataset, node_.FindDataset(request.dataset(), recall));
        auto* const pushed = dynamic_cast<PushedDataset*>(dataset.get());
        if (pushed == nullptr)
          return Fail(Reason::kBadInput,
                      R"(dataset {} reads a database; ingest needs url = "push:")",
                      request.dataset());
        batch.emplace(*pushed, request.snapshot(), node_.pool());
      }
      RETURN_IF_ERROR(batch->Add(request));
      if (!request.has_watermark()) continue;
      ASSIGN_OR_RETURN(const v1::IngestResponse response, batch->Commit(request, stop));
      batch.reset();
      dataset.reset();
      if (!stream.Write(response)) return Cancelled();
    }
    if (!batch) return absl::OkStatus();
    return Fail(Reason::kBadInput, "{}", kUnfinishedBatch);
  }

  Node& node_;
  Gate gate_{node_, kMaxCalls};
};

}  // namespace

std::unique_ptr<grpc::Service> MakeIngestService(Node& node) {
  return std::make_unique<IngestService>(node);
}

}  // namespace reckon
