#include "common/protocol/responder.h"

#include <algorithm>
#include <utility>

#include "common/base/exhaustion.h"
#include "common/base/text.h"
#include "common/protocol/header.h"
#include "common/protocol/limits.h"
#include "common/protocol/messages.h"

namespace reckon {
namespace {

void WriteLocalWrites(const Boundary& boundary, ByteWriter& out) {
  if (boundary.local_writes == nullptr) return;
  for (const auto& [token, micros] : *boundary.local_writes) {
    out.Fixed(token);
    out.Fixed(micros);
  }
}

}  // namespace

absl::Status Responder::Answer(const v1::ExchangeRequest& request) {
  absl::Status status = UnlessExhausted([&] { return Dispatch(request); });
  if (!status.ok()) {
    v1::ExchangeResponse frame;
    *frame.mutable_failure() = ToFailure(status);
    emit_(std::move(frame)).IgnoreError();
  }
  return status;
}

absl::Status Responder::Dispatch(const v1::ExchangeRequest& request) {
  if (request.has_open() != (snapshot_ == nullptr) && !request.has_position() &&
      !request.has_heartbeat() && !request.has_roots()) {
    return Fail(Reason::kProtocolError, "an exchange has one Open, as its first request");
  }
  if (request.ByteSizeLong() > kMaxFrameBytes)
    return Fail(Reason::kProtocolError, "a request is larger than a frame");
  if (snapshot_ != nullptr) snapshot_->Renew();
  switch (request.request_case()) {
    case v1::ExchangeRequest::kPosition:
      return EmitPosition(request.position());
    case v1::ExchangeRequest::kHeartbeat:
      return EmitHeartbeat(request.heartbeat());
    case v1::ExchangeRequest::kAlign: {
      ASSIGN_OR_RETURN(snapshot_, replica_->Align(request.align().offset(), ProgressEmitter()));
      return EmitRoot();
    }
    case v1::ExchangeRequest::kRenew:
      return absl::OkStatus();
    case v1::ExchangeRequest::kDoubt:
      snapshot_->Doubt();
      break;
    case v1::ExchangeRequest::kOpen:
      return Open(request.open());
    case v1::ExchangeRequest::kDigests:
      RETURN_IF_ERROR(WriteDigests(request.digests()));
      break;
    case v1::ExchangeRequest::kBuckets:
      RETURN_IF_ERROR(WriteBuckets(request.buckets()));
      break;
    case v1::ExchangeRequest::kCounts:
      RETURN_IF_ERROR(WriteCounts(request.counts()));
      break;
    case v1::ExchangeRequest::kCells:
      RETURN_IF_ERROR(WriteCells(request.cells()));
      break;
    case v1::ExchangeRequest::kElements:
      RETURN_IF_ERROR(WriteElements(request.elements()));
      break;
    case v1::ExchangeRequest::kKeys:
      RETURN_IF_ERROR(WriteKeys(request.keys()));
      break;
    case v1::ExchangeRequest::kRows:
      RETURN_IF_ERROR(CollectWanted(request.rows()));
      if (request.rows().more()) return absl::OkStatus();
      RETURN_IF_ERROR(
          WriteRows(std::min(absl::Milliseconds(request.rows().drain_millis()), kMaxWriterWait)));
      break;
    case v1::ExchangeRequest::kDiagnose:
      RETURN_IF_ERROR(WriteDiagnosis(request.diagnose()));
      break;
    case v1::ExchangeRequest::kLocalWrites:
      WriteLocalWrites(snapshot_->boundary(), data_);
      break;
    case v1::ExchangeRequest::kRoots:
      RETURN_IF_ERROR(WriteRoots(request.roots()));
      break;
    case v1::ExchangeRequest::REQUEST_NOT_SET:
      return Fail(Reason::kProtocolError, "a request is of no kind that this version knows");
  }
  return Flush(/*last=*/true);
}

absl::Status Responder::Open(const v1::Open& open) {
  const uint32_t version = std::min(open.max_version(), kMaxProtocolVersion);
  if (version < std::max(open.min_version(), kMinProtocolVersion)) {
    return Fail(Reason::kIncompatible,
                "the protocol versions are {} to {} on the caller and {} to {} here",
                open.min_version(), open.max_version(), kMinProtocolVersion, kMaxProtocolVersion);
  }
  const Freshness freshness{FromMicros(open.max_age_micros()),
                            open.has_at() ? std::optional(open.at()) : std::nullopt,
                            FromMicros(open.timeout_micros()), open.call(), open.by_key()};
  ASSIGN_OR_RETURN(replica_, open.has_for_repair() && host_.open_for_repair
                                 ? host_.open_for_repair(open, stop_)
                                 : host_.open(open.dataset(), open.table(), stop_));
  RETURN_IF_ERROR(replica_->Accept({open.terms().between_files(), open.terms().ignore_newer()}));
  v1::ExchangeResponse frame;
  *frame.mutable_header() = MakeHeader(replica_->identity());
  frame.mutable_header()->set_protocol_version(version);
  replica_->CompleteHeader(*frame.mutable_header());
  RETURN_IF_ERROR(emit_(frame));
  if (open.has_source()) RETURN_IF_ERROR(CheckHeaders(open.source(), frame.header()));

  ASSIGN_OR_RETURN(snapshot_, replica_->Pin(freshness, ProgressEmitter()));
  return EmitRoot();
}

ScanObserver Responder::ProgressEmitter() {
  return [this](uint64_t rows, uint64_t estimated_rows) {
    v1::ExchangeResponse frame;
    frame.mutable_progress()->set_rows(rows);
    frame.mutable_progress()->set_estimated_rows(estimated_rows);
    return emit_(std::move(frame));
  };
}

absl::Status Responder::EmitPosition(const v1::GetPosition& request) {
  v1::ExchangeResponse frame;
  frame.set_last(true);
  const auto read = [&] {
    if (request.every_table() && host_.read_whole_position)
      return host_.read_whole_position(request.dataset(), "", stop_);
    if (replica_ != nullptr) return replica_->ReadPosition();
    return host_.read_position(request.dataset(), request.table(), stop_);
  };
  ASSIGN_OR_RETURN(*frame.mutable_position(), read());
  return emit_(std::move(frame));
}

absl::Status Responder::EmitHeartbeat(const v1::GetHeartbeat& request) {
  if (!host_.read_heartbeat) return Fail(Reason::kBadInput, "it has no heartbeat");
  v1::ExchangeResponse frame;
  frame.set_last(true);
  ASSIGN_OR_RETURN(*frame.mutable_heartbeat(), host_.read_heartbeat(request.dataset(), "", stop_));
  return emit_(std::move(frame));
}

absl::Status Responder::EmitRoot() {
  const MerkleTree& tree = snapshot_->tree();
  v1::ExchangeResponse frame;
  frame.set_last(true);
  v1::Root& root = *frame.mutable_root();
  root.set_hash(std::string(BytesOf(tree.root_hash())));
  root.set_digest(std::string(BytesOf(tree.digest())));
  root.set_tree_depth(tree.depth());
  root.set_rows(snapshot_->rows());
  *root.mutable_boundary() = ToMessage(snapshot_->boundary());
  if (const std::optional<Exactness>& exact = snapshot_->boundary().exactness;
      exact && exact->inexact_tokens.size() <= kMaxInexactTokens) {
    root.mutable_exactness()->set_offset(exact->offset);
    root.mutable_exactness()->mutable_inexact_tokens()->Add(exact->inexact_tokens.begin(),
                                                            exact->inexact_tokens.end());
  }
  if (const auto& local_writes = snapshot_->boundary().local_writes)
    root.set_local_writes(static_cast<uint32_t>(local_writes->size()));
  if (const KeptCells cells = snapshot_->kept_cells()) {
    root.set_kept_cells(static_cast<uint32_t>(cells->size()));
    root.set_counts(std::string(BytesOf(CellCounts::Of(tree.digest().count, *cells))));
  }
  return emit_(std::move(frame));
}

absl::Status Responder::WriteDigests(const v1::GetDigests& request) {
  const MerkleTree& tree = snapshot_->tree();
  ASSIGN_OR_RETURN(const Scope parents,
                   Scope::Parse(request.parents(), tree.leaf_bits() - MerkleTree::kLevelBits));
  if (parents.size() > kMaxParentsPerRequest) {
    return Fail(Reason::kProtocolError, "a request names {} parent nodes", parents.size());
  }
  const Scope children = parents.Refined(MerkleTree::kLevelBits);
  for (size_t i = 0; i < children.size(); ++i) data_.Fixed(tree.DigestOf(children[i]));
  return absl::OkStatus();
}

absl::Status Responder::WriteBuckets(const v1::GetBuckets& request) {
  for (uint32_t bucket = 0; bucket < kBucketCount; ++bucket) {
    const BucketStamp stamp = snapshot_->StampOf(bucket);
    data_.Fixed(BucketSummary{snapshot_->tree().DigestOf(BucketPrefix(bucket)), stamp.generation,
                              absl::ToUnixMicros(stamp.completed)});
    if (!request.strong()) continue;
    if (stop_.stop_requested()) return Cancelled();
    ASSIGN_OR_RETURN(const Hash256 hash, snapshot_->StrongHash(bucket));
    data_.Fixed(hash);
  }
  return absl::OkStatus();
}

absl::Status Responder::WriteCounts(const v1::GetCounts& request) {
  ASSIGN_OR_RETURN(const Scope scope, ParseScope(request.scope()));
  ASSIGN_OR_RETURN(const std::vector<Cell> cells, FirstCells(scope, CellCounts::kCellsNeeded));
  data_.Fixed(CellCounts::Of(DigestOf(scope).count, cells));
  return absl::OkStatus();
}

absl::Status Responder::WriteCells(const v1::GetCells& request) {
  if (std::cmp_greater(request.parts_size(), kMaxPartsPerRequest)) {
    return Fail(Reason::kProtocolError, "a request asks for more than {} tables of cells",
                kMaxPartsPerRequest);
  }
  uint64_t total = 0;
  // Parts that ascend read no row twice.
  std::optional<Token> covered;
  for (const v1::GetCells::Part& part : request.parts()) {
    const uint64_t end = uint64_t{part.first()} + part.count();
    if (end > kMaxCells || (total += part.count()) > kMaxCells) {
      return Fail(Reason::kProtocolError, "a request asks for more than {} cells", kMaxCells);
    }
    ASSIGN_OR_RETURN(const Scope scope, ParseScope(part.scope()));
    if (scope.size() == 0 || covered >= scope.Extent().first)
      return Fail(Reason::kProtocolError, "the parts of a request are empty or do not ascend");
    covered = scope.Extent().last;
    ASSIGN_OR_RETURN(const std::vector<Cell> cells, FirstCells(scope, end));
    data_.Fixed(DigestOf(scope));
    data_.Raw(BytesOfAll(std::span(cells).subspan(part.first())));
    RETURN_IF_ERROR(Flush());
  }
  return absl::OkStatus();
}

absl::Status Responder::WriteElements(const v1::GetElements& request) {
  ASSIGN_OR_RETURN(const Scope scope, ParseScope(request.scope()));
  data_.Fixed(DigestOf(scope).count);
  return ReadScope(scope, [this](std::span<const Entry> entries) {
    for (const Entry& entry : entries) data_.Fixed(entry.element);
    return Flush();
  });
}

absl::Status Responder::WriteKeys(const v1::GetKeys& request) {
  const std::span<const Token> tokens(request.tokens().data(), request.tokens().size());
  if (std::ranges::adjacent_find(tokens, std::greater_equal<>()) != tokens.end()) {
    return Fail(Reason::kProtocolError, "the tokens of a request do not ascend");
  }
  // Each token's entries are followed by an empty one.
  size_t answered = 0;
  RETURN_IF_ERROR(snapshot_->Find(tokens, [&](std::span<const Entry> entries) {
    for (const Entry& entry : entries) {
      for (; tokens[answered] < entry.element.token; ++answered) data_.Sized({});
      data_.Varint(EntryBodyBytes(entry));
      WriteEntryBody(entry, data_);
    }
    return Flush();
  }));
  for (; answered < tokens.size(); ++answered) data_.Sized({});
  return absl::OkStatus();
}

absl::Status Responder::CollectWanted(const v1::GetRows& request) {
  for (const v1::GetRows::Key& key : request.keys()) {
    if (std::max(key.canonical().size(), key.stored().size()) > kMaxKeyBytes)
      return Fail(Reason::kProtocolError, "a request has a key of more than {} bytes",
                  kMaxKeyBytes);
    wanted_bytes_ += key.canonical().size() + key.stored().size();
    if (wanted_.size() == kMaxWantedRows || wanted_bytes_ > kMaxWantedBytes) {
      return Fail(Reason::kProtocolError, "a request asks for too many rows at once");
    }
    wanted_.push_back({key.canonical(), key.stored(), key.seen()});
  }
  return absl::OkStatus();
}

absl::Status Responder::WriteRows(absl::Duration writer_wait) {
  wanted_bytes_ = 0;
  return replica_->ReadRows(std::exchange(wanted_, {}), writer_wait, [this](const CurrentRow& row) {
    data_.Varint(row.copies << 1 | (row.unsteady ? 1 : 0));
    if (row.copies > 0) {
      data_.Fixed(row.fingerprint);
      data_.Varint(row.version);
      data_.Sized(row.values);
    }
    return Flush();
  });
}

absl::Status Responder::WriteDiagnosis(const v1::Diagnose& question) {
  v1::Diagnosis answer;
  if (const absl::Status answered = replica_->Diagnose(question, answer); !answered.ok()) {
    if (stop_.stop_requested()) return Cancelled();
    answer.Clear();
    answer.set_obstacle(ValidUtf8(MessageOf(answered)));
  }
  data_.Sized(answer.SerializeAsString());
  return absl::OkStatus();
}

absl::Status Responder::WriteRoots(const v1::GetRoots& request) {
  if (!host_.read_roots) return Fail(Reason::kProtocolError, "only a daemon keeps roots");
  if (std::cmp_greater(request.tables_size(), kMaxRootsPerRequest)) {
    return Fail(Reason::kProtocolError, "a request asks for more than {} roots",
                kMaxRootsPerRequest);
  }
  v1::Roots roots;
  RETURN_IF_ERROR(host_.read_roots(request, roots, stop_));
  data_.Sized(roots.SerializeAsString());
  return absl::OkStatus();
}

absl::StatusOr<Scope> Responder::ParseScope(const v1::Scope& message) const {
  return Scope::Parse(message, snapshot_->tree().leaf_bits());
}

Digest Responder::DigestOf(const Scope& scope) const {
  Digest digest;
  for (size_t i = 0; i < scope.size(); ++i) digest += snapshot_->tree().DigestOf(scope[i]);
  return digest;
}

absl::StatusOr<std::vector<Cell>> Responder::FirstCells(const Scope& scope, size_t count) const {
  if (const KeptCells kept = snapshot_->kept_cells();
      kept && scope.is_whole() && count <= kept->size()) {
    return std::vector(kept->begin(), kept->begin() + static_cast<ptrdiff_t>(count));
  }
  std::vector<Cell> cells(count);
  std::vector<Element> elements;
  RETURN_IF_ERROR(ReadScope(scope, [&](std::span<const Entry> entries) {
    elements.resize(entries.size());
    std::ranges::transform(entries, elements.begin(), &Entry::element);
    AddToCells(elements, cells);
    return absl::OkStatus();
  }));
  return cells;
}

absl::Status Responder::ReadScope(const Scope& scope, EntryVisitor visit) const {
  for (const TokenRange range : scope.Ranges()) {
    RETURN_IF_ERROR(snapshot_->Read(range, [&](std::span<const Entry> entries) {
      return stop_.stop_requested() ? Cancelled() : visit(entries);
    }));
  }
  return absl::OkStatus();
}

absl::Status Responder::Flush(bool last) {
  if (!last && data_.size() <= kDataFrameBytes) return absl::OkStatus();
  std::string_view rest = data_.view();
  for (bool ended = false; !ended && (last || rest.size() > kDataFrameBytes);) {
    const size_t size = std::min(rest.size(), kDataFrameBytes);
    v1::ExchangeResponse frame;
    frame.set_data(rest.data(), size);
    rest.remove_prefix(size);
    ended = rest.empty();
    frame.set_last(ended);
    RETURN_IF_ERROR(emit_(std::move(frame)));
  }
  const std::string kept(rest);
  data_.Clear();
  data_.Raw(kept);
  return absl::OkStatus();
}

}  // namespace reckon
