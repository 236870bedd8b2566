#include "common/protocol/side.h"

#include <algorithm>
#include <map>
#include <utility>

#include "common/protocol/header.h"
#include "common/protocol/limits.h"
#include "common/protocol/messages.h"

namespace reckon {
namespace {

// A key, its stored form, and a few numbers.
constexpr size_t kMaxEntryBytes = 2 * kMaxKeyBytes + 64;

bool IsWellFormed(const v1::Root& root) {
  return root.hash().size() == sizeof(Hash256) && root.digest().size() == sizeof(Digest) &&
         root.tree_depth() >= MerkleTree::kMinDepth && root.tree_depth() <= MerkleTree::kMaxDepth &&
         root.counts().size() == (root.kept_cells() > 0 ? sizeof(CellCounts) : 0) &&
         root.local_writes() <= kMaxLocalWrites;
}

void AddShard(const v1::Root& shard, Root& sum) {
  sum.digest += Load<Digest>(shard.digest().data());
  sum.tree_depth = std::min(sum.tree_depth, static_cast<int>(shard.tree_depth()));
  sum.rows += shard.rows();
  const bool first = !sum.boundary.has_as_of();
  const bool one_watermark =
      first || (sum.boundary.has_watermark() && shard.boundary().has_watermark() &&
                sum.boundary.watermark() == shard.boundary().watermark());
  if (first || ToTime(shard.boundary().as_of()) < ToTime(sum.boundary.as_of()))
    sum.boundary = shard.boundary();
  if (!one_watermark) sum.boundary.clear_watermark();
  sum.kept_cells = std::min(sum.kept_cells, shard.kept_cells());
  if (shard.kept_cells() > 0) sum.counts += Load<CellCounts>(shard.counts().data());
}

}  // namespace

Side::Side(std::string name, std::unique_ptr<Channel> channel) {
  shards_.emplace_back(std::move(name), std::move(channel));
}

absl::Status Side::Ask(const v1::ExchangeRequest& request) {
  for (Shard& shard : shards_) RETURN_IF_ERROR(shard.Send(request));
  return absl::OkStatus();
}

absl::Status Side::AskForRows(std::span<const WantedRow> wanted, absl::Duration writer_wait) {
  // More than the framing of one key's fields.
  constexpr size_t kOverheadBytes = 16;
  google::protobuf::Arena arena;
  v1::ExchangeRequest& request = *v1::ExchangeRequest::default_instance().New(&arena);
  size_t bytes = 0;
  for (const WantedRow& row : wanted) {
    const size_t size = row.key.size() + row.stored_key.size() + kOverheadBytes;
    if ((bytes += size) > kMaxFrameBytes - kOverheadBytes) {
      request.mutable_rows()->set_more(true);
      RETURN_IF_ERROR(Ask(request));
      request.mutable_rows()->Clear();
      bytes = size;
    }
    v1::GetRows::Key& key = *request.mutable_rows()->add_keys();
    key.set_canonical(row.key);
    if (!row.stored_key.empty()) key.set_stored(row.stored_key);
    key.set_seen(row.seen);
  }
  request.mutable_rows()->set_drain_millis(
      static_cast<uint32_t>(absl::ToInt64Milliseconds(writer_wait)));
  return Ask(request);
}

absl::Status Side::EndAnswer() {
  for (Shard& shard : shards_) RETURN_IF_ERROR(shard.EndAnswer());
  return absl::OkStatus();
}

absl::StatusOr<v1::Header> Side::ReadHeader() {
  for (Shard& shard : shards_) {
    ASSIGN_OR_RETURN(const v1::ExchangeResponse frame, shard.Receive());
    if (!frame.has_header()) return shard.Blame("did not begin with a header");
    const uint32_t version = frame.header().protocol_version();
    if (version < kMinProtocolVersion || version > kMaxProtocolVersion) {
      return shard.Blame(fmt::format("chose protocol version {}, which was not offered", version));
    }
    headers_.push_back(frame.header());
    RETURN_IF_ERROR(Within(fmt::format("shards {} and {}, taken as source and target",
                                       shards_.front().name(), shard.name()),
                           CheckHeaders(headers_.front(), frame.header())));
  }
  if (headers_.empty()) return Fail(Reason::kBadInput, "a side has no shards");
  return headers_.front();
}

absl::StatusOr<Root> Side::ReadRoot(ProgressVisitor on_progress) {
  Root sum;
  // By digest. Copies that are listed as shards would agree with any others that are.
  std::map<std::string, const Shard*> holders;
  local_write_counts_.clear();
  for (Shard& shard : shards_) {
    ASSIGN_OR_RETURN(v1::ExchangeResponse frame, shard.Receive());
    while (frame.has_progress()) {
      on_progress(sum.rows + frame.progress().rows(), sum.rows + frame.progress().estimated_rows());
      ASSIGN_OR_RETURN(frame, shard.Receive());
    }
    if (!IsWellFormed(frame.root())) return shard.Blame("sent a malformed root");
    const auto [holder, is_first] = holders.emplace(frame.root().digest(), &shard);
    if (!is_first && Load<Digest>(holder->first.data()) != Digest()) {
      return Fail(
          Reason::kDuplicateKey,
          "shards {} and {} hold the very same rows; list each replica as a peer of its own",
          holder->second->name(), shard.name());
    }
    AddShard(frame.root(), sum);
    local_write_counts_.push_back(frame.root().local_writes());
    if (shards_.size() > 1) continue;
    sum.hash = Load<Hash256>(frame.root().hash().data());
    if (!frame.root().has_exactness()) continue;
    const auto& tokens = frame.root().exactness().inexact_tokens();
    sum.exactness = {frame.root().exactness().offset(), {tokens.begin(), tokens.end()}};
    std::ranges::sort(sum.exactness->inexact_tokens);
  }
  return sum;
}

absl::StatusOr<Bucket> Side::ReadBucket(bool strong) {
  Bucket bucket;
  for (Shard& shard : shards_) {
    ASSIGN_OR_RETURN(const BucketSummary summary, shard.Read<BucketSummary>());
    bucket.digest += summary.digest;
    if (!strong) continue;
    ASSIGN_OR_RETURN(const Hash256 hash, shard.Read<Hash256>());
    if (shards_.size() == 1) bucket.strong_hash = hash;
  }
  return bucket;
}

absl::StatusOr<std::vector<Cell>> Side::ReadCells(size_t count) {
  std::vector<Cell> cells(count);
  for (Shard& shard : shards_) {
    ASSIGN_OR_RETURN(const std::string_view bytes, shard.Read(count * sizeof(Cell)));
    for (size_t i = 0; i < count; ++i) cells[i] += Load<Cell>(&bytes[i * sizeof(Cell)]);
  }
  return cells;
}

absl::Status Side::ReadEntries(Token token, std::vector<KeyedElement>& entries) {
  entries.clear();
  for (Shard& shard : shards_) {
    while (true) {
      ASSIGN_OR_RETURN(const std::string_view body, shard.ReadSized(kMaxEntryBytes));
      if (body.empty()) break;
      ByteReader in(body);
      Entry entry{{token}};
      ReadEntryBody(in, entry);
      if (!in.ok() || entry.copies == 0) return shard.Blame("sent a malformed entry");
      if (entries.size() == kMaxEntriesPerToken)
        return shard.Blame("sent too many keys for a token");
      entries.push_back(
          {entry.element, std::string(entry.key), std::string(entry.stored_key), entry.copies});
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<CurrentRow> Side::ReadRow() {
  CurrentRow row;
  for (Shard& shard : shards_) {
    ASSIGN_OR_RETURN(const uint64_t copies_and_flag, shard.ReadVarint());
    row.unsteady = row.unsteady || (copies_and_flag & 1) != 0;
    if (copies_and_flag >> 1 == 0) continue;
    row.copies += copies_and_flag >> 1;
    ASSIGN_OR_RETURN(row.fingerprint, shard.Read<Fingerprint>());
    ASSIGN_OR_RETURN(row.version, shard.ReadVarint());
    ASSIGN_OR_RETURN(row.values, shard.ReadSized(kMaxRowBytes));
  }
  return row;
}

absl::StatusOr<std::vector<v1::Position>> Side::ReadPositions() {
  std::vector<v1::Position> positions;
  for (Shard& shard : shards_) {
    ASSIGN_OR_RETURN(const v1::ExchangeResponse frame, shard.Receive());
    if (!frame.has_position()) return shard.Blame("did not send its position");
    positions.push_back(frame.position());
  }
  return positions;
}

absl::StatusOr<std::vector<v1::Heartbeat>> Side::ReadHeartbeats() {
  std::vector<v1::Heartbeat> heartbeats;
  for (Shard& shard : shards_) {
    ASSIGN_OR_RETURN(const v1::ExchangeResponse frame, shard.Receive());
    if (!frame.has_heartbeat()) return shard.Blame("did not send its heartbeat");
    heartbeats.push_back(frame.heartbeat());
  }
  return heartbeats;
}

absl::StatusOr<v1::Diagnosis> Side::Diagnose(v1::Diagnose question) {
  v1::Diagnosis answer;
  if (const absl::Status known = CheckRevision("stopped replication"); !known.ok()) {
    answer.set_obstacle(MessageOf(known));
    return answer;
  }
  v1::ExchangeRequest request;
  *request.mutable_diagnose() = std::move(question);
  Shard& shard = shards_.front();
  RETURN_IF_ERROR(shard.Send(request));
  ASSIGN_OR_RETURN(const std::string_view bytes, shard.ReadSized(kMaxDiagnosisBytes));
  if (!answer.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    return shard.Blame("sent a malformed diagnosis");
  RETURN_IF_ERROR(shard.EndAnswer());
  return answer;
}

absl::StatusOr<LocalWriteTimes> Side::FetchLocalWrites() {
  v1::ExchangeRequest request;
  request.mutable_local_writes();
  LocalWriteTimes times;
  for (size_t i = 0; i < local_write_counts_.size(); ++i) {
    if (local_write_counts_[i] == 0) continue;
    Shard& shard = shards_[i];
    RETURN_IF_ERROR(shard.Send(request));
    for (uint32_t left = local_write_counts_[i]; left > 0; --left) {
      ASSIGN_OR_RETURN(const Token token, shard.Read<Token>());
      ASSIGN_OR_RETURN(times[token], shard.Read<int64_t>());
    }
    RETURN_IF_ERROR(shard.EndAnswer());
  }
  return times;
}

absl::Status Side::CheckRevision(std::string_view feature) const {
  for (size_t shard = 0; shard < headers_.size(); ++shard) {
    if (headers_[shard].revision() >= kTermsRevision) continue;
    return Fail(Reason::kIncompatible,
                "{} runs a version of reckond that cannot handle {}; upgrade it",
                shards_[shard].name(), feature);
  }
  return absl::OkStatus();
}

bool Side::shares_values() const {
  return std::ranges::all_of(headers_, &v1::Header::shares_values);
}

uint64_t Side::metered_bytes() const {
  uint64_t bytes = 0;
  for (const Shard& shard : shards_) bytes += shard.metered_bytes();
  return bytes;
}

absl::Duration Side::round_trip() const {
  absl::Duration longest;
  for (const Shard& shard : shards_) longest = std::max(longest, shard.channel().round_trip());
  return longest;
}

}  // namespace reckon
