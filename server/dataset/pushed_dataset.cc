#include "server/dataset/pushed_dataset.h"

#include <absl/time/clock.h>

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "server/store/rewind.h"

namespace reckon {
namespace {

using Outcome = v1::IngestResponse::Outcome;

// A mark's content hash begins with one of these.
constexpr char kOfBatch = 'b';
constexpr char kOfSnapshot = 's';

absl::Status KeepWaiting() { return absl::OkStatus(); }

v1::Mark MarkNow(uint64_t watermark, char kind, const Hash256& content) {
  v1::Mark mark;
  mark.set_as_of_unix_micros(absl::ToUnixMicros(absl::Now()));
  mark.set_watermark(watermark);
  mark.set_content_hash(kind + std::string(BytesOf(content).substr(0, 16)));
  return mark;
}

v1::IngestResponse Answer(Outcome outcome, const Epoch& epoch) {
  v1::IngestResponse response;
  response.set_outcome(outcome);
  response.set_watermark(epoch.head().mark().watermark());
  response.set_rows(epoch.rows());
  return response;
}

// Something whose watermark has been passed is never applied. It is refused if it is known to be
// new, since dropping it would lose its rows.
absl::StatusOr<v1::IngestResponse> AnswerLate(const Epoch& latest, const v1::Mark& late) {
  ASSIGN_OR_RETURN(const std::optional<v1::Mark> known, MarkAtWatermark(latest, late.watermark()));
  const bool same_watermark = known && known->watermark() == late.watermark();
  if (same_watermark && known->content_hash() == late.content_hash()) {
    return Answer(v1::IngestResponse::OUTCOME_REPEATED, latest);
  }
  if (late.content_hash().starts_with(kOfBatch) &&
      (!known || (same_watermark && known->content_hash().starts_with(kOfSnapshot)))) {
    return Answer(v1::IngestResponse::OUTCOME_SUPERSEDED, latest);
  }
  return Fail(Reason::kBadInput,
              "the dataset is at watermark {}, and this is not what it was sent for watermark {}",
              latest.head().mark().watermark(), late.watermark());
}

absl::Status RefuseUnlessStored(const UnreadKey& unread, const Epoch& epoch, const Hasher& hasher) {
  bool is_stored = false;
  RETURN_IF_ERROR(
      epoch.Find(std::array{hasher.TokenOf(unread.key)}, [&](std::span<const Entry> entries) {
        is_stored = is_stored || std::ranges::count(entries, unread.key, &Entry::key) > 0;
        return absl::OkStatus();
      }));
  return is_stored ? absl::OkStatus() : unread.refusal;
}

}  // namespace

class PushedDataset::PushedReplica final : public Replica {
 public:
  PushedReplica(PushedDataset& dataset, std::stop_token stop)
      : dataset_(dataset), identity_(dataset.identity_), stop_(std::move(stop)) {
    identity_.write_mark = dataset.WriteMark();
  }

  const Identity& identity() const override { return identity_; }

  absl::StatusOr<std::shared_ptr<const Snapshot>> Pin(const Freshness& freshness,
                                                      const ScanObserver& observer) override {
    timeout_ = freshness.timeout;
    if (!freshness.at) {
      ASSIGN_OR_RETURN(EpochPtr epoch, dataset_.Latest());
      return dataset_.resources_.leases.Grant(std::move(epoch));
    }
    ASSIGN_OR_RETURN(const EpochPtr epoch, Reach(*freshness.at, freshness.timeout, observer));
    ASSIGN_OR_RETURN(auto rewound, RewindToWatermark(epoch, *freshness.at));
    return dataset_.resources_.leases.Grant(std::move(rewound));
  }

  absl::StatusOr<std::shared_ptr<const Snapshot>> Align(uint64_t watermark,
                                                        const ScanObserver& observer) override {
    auto aligned = Pin({.at = watermark, .timeout = timeout_}, observer);
    return aligned.ok() || ReasonOf(aligned.status()) != Reason::kBoundaryGone ? aligned
                                                                               : Pin({}, observer);
  }

  absl::StatusOr<v1::Position> ReadPosition() override { return dataset_.ReadPosition({}, stop_); }

  absl::Status ReadRows(std::span<const WantedRow> wanted, absl::Duration /*writer_wait*/,
                        RowVisitor visit) override {
    ASSIGN_OR_RETURN(const EpochPtr epoch, dataset_.Latest());
    std::map<std::string_view, CurrentRow> rows;
    for (const WantedRow& row : wanted) rows[row.key];
    RETURN_IF_ERROR(
        epoch->Find(TokensOf(wanted, identity_.hasher), [&](std::span<const Entry> entries) {
          for (const Entry& entry : entries) {
            if (const auto row = rows.find(entry.key); row != rows.end())
              row->second = {1, entry.element.fingerprint};
          }
          return absl::OkStatus();
        }));
    for (const WantedRow& row : wanted) RETURN_IF_ERROR(visit(rows[row.key]));
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<EpochPtr> Reach(uint64_t watermark, absl::Duration timeout,
                                 const ScanObserver& observer) {
    RETURN_IF_ERROR(dataset_.state_.AwaitWatermark(watermark, SteadyNow() + timeout,
                                                   HeartbeatOf(observer), stop_));
    ASSIGN_OR_RETURN(EpochPtr latest, dataset_.Latest());
    if (latest->boundary().watermark >= watermark) return latest;
    return Fail(Reason::kReplicaBehind, "after {} it is at watermark {}, and not yet at {}",
                RoughDuration(timeout), latest->head().mark().watermark(), watermark);
  }

  PushedDataset& dataset_;
  Identity identity_;
  std::stop_token stop_;
  absl::Duration timeout_;
};

PushedDataset::PushedDataset(const std::string& name, const Resources& resources)
    : config_(resources.config.datasets.at(name)),
      resources_(resources),
      identity_{name, Layout::Make({config_.columns}, config_.spec.rules).value().schema(),
                Hasher(resources.config.seed, config_.hash), resources.instance},
      // The state has no name, so that it stays when `table` changes.
      state_(
          std::make_shared<DatasetState>(resources.storage,
                                         resources.config.state_dir / "pushed" / name),
          /*table=*/"",
          SettingsId(
              identity_.hasher,
              std::array{Layout::Make({config_.columns}, config_.spec.rules).value().StateId()})) {}

absl::StatusOr<std::vector<std::string>> PushedDataset::ListTables(
    const std::stop_token& /*stop*/) {
  return std::vector{config_.table};
}

absl::StatusOr<std::unique_ptr<Replica>> PushedDataset::Open(const std::string& table,
                                                             std::stop_token stop) {
  if (table.empty() || FoldCase(table) == FoldCase(config_.table))
    return std::make_unique<PushedReplica>(*this, std::move(stop));
  return Fail(Reason::kTableMissing, "there is no table {}", Quoted(table));
}

std::string PushedDataset::WriteMark() {
  const absl::StatusOr<EpochPtr> epoch = state_.Ready();
  return epoch.ok() ? std::to_string((*epoch)->head().generation()) : "";
}

absl::StatusOr<v1::Position> PushedDataset::ReadPosition(const std::string& /*table*/,
                                                         const std::stop_token& /*stop*/) {
  v1::Position position;
  position.set_engine(v1::Position::ENGINE_PUSHED);
  position.set_write_mark(WriteMark());
  return position;
}

absl::Status PushedDataset::Refresh(RefreshSink /*sink*/, const std::stop_token& /*stop*/) {
  return Fail(Reason::kBadInput, "dataset {} is pushed, and has no database to scan",
              identity_.dataset);
}

absl::Status PushedDataset::Maintain(const std::stop_token& stop) {
  if (!state_.IsStale()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const TableState::Turn turn, state_.TakeTurn(KeepWaiting, stop));
  return state_.IsStale() ? state_.Salvage() : absl::OkStatus();
}

void PushedDataset::Describe(v1::DatasetStatus& status) {
  v1::TableStatus& table = *status.add_tables();
  state_.Describe(table);
  table.set_table(ValidUtf8(config_.table));
}

absl::StatusOr<EpochPtr> PushedDataset::Latest() {
  absl::StatusOr<EpochPtr> epoch = state_.Ready();
  if (epoch.ok() && (*epoch)->boundary().watermark) return epoch;
  if (epoch.ok() || !state_.IsStale())
    return Fail(Reason::kNoState, "nothing has been pushed to dataset {}", identity_.dataset);
  return Fail(ReasonOf(epoch.status()), "{}; it is kept as it is until a snapshot is pushed",
              MessageOf(epoch.status()));
}

absl::StatusOr<EpochPtr> PushedDataset::Replace(BucketSorter& entries, v1::Mark mark,
                                                const std::stop_token& stop) {
  v1::Head head;
  head.set_schema_id(identity_.schema.Id());
  *head.mutable_mark() = std::move(mark);
  return state_.Replace(entries, std::move(head), /*keep_cells=*/true, stop);
}

absl::StatusOr<v1::IngestResponse> PushedDataset::ApplyBatch(std::vector<EntryChange> changes,
                                                             std::span<const UnreadKey> unread_keys,
                                                             uint64_t watermark,
                                                             std::optional<uint64_t> after,
                                                             const std::stop_token& stop) {
  Sha256 content;
  for (const EntryChange& change : changes) content.Add(BytesOf(change.element));
  ASSIGN_OR_RETURN(const TableState::Turn turn, state_.TakeTurn(KeepWaiting, stop));
  v1::Mark mark = MarkNow(watermark, kOfBatch, content.Finish());

  absl::StatusOr<EpochPtr> latest = Latest();
  if (!latest.ok() && !after && !state_.IsStale()) {
    BucketSorter nothing(resources_.pool, identity_.schema, identity_.hasher);
    latest = Replace(nothing, {}, stop);
  }
  RETURN_IF_ERROR(latest.status());
  const Epoch& epoch = **latest;
  if (epoch.boundary().watermark >= watermark) return AnswerLate(epoch, mark);
  if (after && epoch.boundary().watermark != after) {
    return Fail(Reason::kBadInput,
                "the batch for watermark {} follows {}, but the dataset is at {}", watermark,
                *after, epoch.head().mark().watermark());
  }
  for (const UnreadKey& unread : unread_keys)
    RETURN_IF_ERROR(RefuseUnlessStored(unread, epoch, identity_.hasher));
  ASSIGN_OR_RETURN(const EpochPtr next, CommitBatch(epoch, std::move(changes), std::move(mark)));
  RETURN_IF_ERROR(state_.Publish(next));
  return Answer(v1::IngestResponse::OUTCOME_APPLIED, *next);
}

absl::StatusOr<v1::IngestResponse> PushedDataset::ApplySnapshot(BucketSorter& entries,
                                                                const Digest& digest,
                                                                uint64_t watermark,
                                                                const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const TableState::Turn turn, state_.TakeTurn(KeepWaiting, stop));
  v1::Mark mark = MarkNow(watermark, kOfSnapshot, Sha256().Add(BytesOf(digest)).Finish());
  if (const absl::StatusOr<EpochPtr> latest = Latest(); latest.ok()) {
    const Epoch& epoch = **latest;
    if (epoch.boundary().watermark > watermark) return AnswerLate(epoch, mark);
    if (epoch.boundary().watermark == watermark && epoch.head().digest() == BytesOf(digest)) {
      return Answer(v1::IngestResponse::OUTCOME_REPEATED, epoch);
    }
  }
  if (const std::optional<uint64_t> stored = state_.watermark(); stored > watermark) {
    return Fail(Reason::kBadInput, "the dataset is at watermark {}, and the snapshot is older",
                *stored);
  }
  state_.NoteBuilding();
  const absl::StatusOr<EpochPtr> replaced = Replace(entries, std::move(mark), stop);
  // A failure is the producer's to hear, and leaves the state as it was.
  state_.NoteBuilt(absl::OkStatus());
  RETURN_IF_ERROR(replaced.status());
  return Answer(v1::IngestResponse::OUTCOME_APPLIED, **replaced);
}

}  // namespace reckon
