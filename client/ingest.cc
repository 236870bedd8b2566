#include <grpcpp/grpcpp.h>

#include <thread>

#include "client/commands.h"
#include "common/base/line_reader.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/net/grpc.h"
#include "common/protocol/limits.h"
#include "common/protocol/messages.h"
#include "common/report/json_line.h"
#include "common/row/json_parts.h"
#include "reckon/v1/ingest.grpc.pb.h"

namespace reckon {
namespace {

using Stream = grpc::ClientReaderWriter<v1::IngestRequest, v1::IngestResponse>;

// Turns lines into requests.
class Sender {
 public:
  Sender(const IngestOptions& options, Stream& stream) : options_(options), stream_(stream) {}

  absl::Status SendAll(LineReader& lines, const std::stop_token& stop) {
    bool empty = true;
    for (;; empty = false) {
      ASSIGN_OR_RETURN(const std::optional<std::string_view> line, lines.Next(stop));
      if (!line) break;
      const absl::Status added =
          options_.snapshot ? AddRow(*line, lines.number()) : AddLine(*line, lines.number());
      if (!added.ok()) return Within(fmt::format("line {}", lines.number()), added);
      request_bytes_ += line->size();
      if (request_.has_watermark() || request_bytes_ >= kDataFrameBytes) RETURN_IF_ERROR(Send());
    }
    // That is what a failed export at the head of a pipe looks like.
    if (empty && options_.snapshot && !options_.allow_empty)
      return Fail(Reason::kBadInput,
                  "the snapshot has no rows; if the table is empty, add --allow-empty");
    if (options_.watermark) request_.set_watermark(*options_.watermark);
    if (request_.has_watermark() || !request_.changes().empty()) return Send();
    return absl::OkStatus();
  }

 private:
  // The daemon reads the row. It is checked here only so that the message can carry it.
  absl::Status AddRow(std::string_view row, uint64_t number) {
    if (!IsUtf8(row)) {
      return Fail(Reason::kBadInput, "it is not UTF-8");
    }
    v1::RowChange& change = *request_.add_changes();
    change.set_upsert(row.data(), row.size());
    change.set_line(number);
    return absl::OkStatus();
  }

  absl::Status AddLine(std::string_view line, uint64_t number) {
    return ForEachJsonPart(
        line, JsonPart::Kind::kObject, [&](const JsonPart& member) -> absl::Status {
          if (member.name == "upsert" || member.name == "delete") {
            v1::RowChange& change = *request_.add_changes();
            *(member.name == "upsert" ? change.mutable_upsert() : change.mutable_delete_()) =
                member.source;
            change.set_line(number);
          } else if (member.name == "watermark" || member.name == "after") {
            ASSIGN_OR_RETURN(
                const uint64_t value,
                Within(member.name, ParseCount(member.text.empty() ? member.source : member.text)));
            member.name == "after" ? request_.set_after(value) : request_.set_watermark(value);
          } else {
            return Fail(
                Reason::kBadInput,
                R"(it has {}, not "upsert", "delete" or "watermark"; for plain rows, use --snapshot)",
                Quoted(member.name));
          }
          return absl::OkStatus();
        });
  }

  absl::Status Send() {
    request_.set_dataset(options_.dataset);
    request_.set_snapshot(options_.snapshot);
    const bool sent = stream_.Write(request_);
    request_.clear_changes();
    if (request_.has_watermark()) request_.Clear();
    request_bytes_ = 0;
    return sent ? absl::OkStatus() : Cancelled();
  }

  const IngestOptions& options_;
  Stream& stream_;
  v1::IngestRequest request_;
  size_t request_bytes_ = 0;
};

struct Acknowledged {
  uint64_t applied = 0;
  uint64_t repeated = 0;
  uint64_t superseded = 0;
  std::optional<v1::IngestResponse> last;

  void Add(const v1::IngestResponse& response) {
    applied += response.outcome() == v1::IngestResponse::OUTCOME_APPLIED ? 1 : 0;
    repeated += response.outcome() == v1::IngestResponse::OUTCOME_REPEATED ? 1 : 0;
    superseded += response.outcome() == v1::IngestResponse::OUTCOME_SUPERSEDED ? 1 : 0;
    last = response;
  }

  void Print(const std::string& dataset, Format format) const {
    if (!last) return;
    if (format == Format::kJsonl) {
      JsonLine line("ingest");
      line.Add("dataset", dataset)
          .Add("applied", applied)
          .Add("repeated", repeated)
          .Add("superseded", superseded);
      WriteOutput(line.Add("watermark", std::to_string(last->watermark()))
                      .Add("rows", last->rows())
                      .Finish());
      return;
    }
    WriteOutput(fmt::format(
        "{}: {} rows at watermark {}; batches: {} applied, {} repeated, {} superseded\n",
        Inert(dataset), FormatCount(last->rows()), last->watermark(), FormatCount(applied),
        FormatCount(repeated), FormatCount(superseded)));
  }
};

}  // namespace

absl::Status RunIngest(const Endpoint& endpoint, const IngestOptions& options, Format format,
                       const std::stop_token& stop) {
  ASSIGN_OR_RETURN(LineReader lines, LineReader::Open(options.file, kMaxPushedRowBytes));
  ASSIGN_OR_RETURN(const Connection connection, Connect(endpoint));
  grpc::ClientContext context;
  const std::stop_callback cancel(stop, [&context] { context.TryCancel(); });
  const auto stream = v1::IngestService::NewStub(connection.channel)->Ingest(&context);

  // Batches go out without waiting for answers. If the call ends, so does the wait for input.
  Acknowledged acknowledged;
  std::stop_source ended;
  std::jthread listener([&] {
    for (v1::IngestResponse response; stream->Read(&response);) acknowledged.Add(response);
    ended.request_stop();
  });
  absl::Status status = Sender(options, *stream).SendAll(lines, ended.get_token());
  stream->WritesDone();
  listener.join();
  const absl::Status call = FromGrpc(stream->Finish(), connection.address);
  // The daemon's objection concerns an earlier line, unless it is only that the batch broke off.
  const bool broke_off = !status.ok() && MessageOf(call) == kUnfinishedBatch;
  if (!call.ok() && !broke_off) status = stop.stop_requested() ? Cancelled() : call;
  acknowledged.Print(options.dataset, format);
  status.Update(FlushOutput());
  return status;
}

}  // namespace reckon
