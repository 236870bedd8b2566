#include "tests/support/fake_side.h"

namespace reckon {
namespace {

constexpr size_t kKeptCells = 4096;

class FakeReplica final : public Replica {
 public:
  explicit FakeReplica(const FakeCopy& copy) : copy_(copy) {
    if (copy.adjust_identity) copy.adjust_identity(identity_);
  }

  const Identity& identity() const override { return identity_; }

  absl::StatusOr<std::shared_ptr<const Snapshot>> Pin(const Freshness& /*freshness*/,
                                                      const ScanObserver& /*observer*/) override {
    auto snapshot = std::make_shared<MemorySnapshot>(Hashed(copy_.rows));
    if (copy_.rows_in_cells) snapshot->KeepCells(Hashed(*copy_.rows_in_cells), kKeptCells);
    return snapshot;
  }

  absl::Status ReadRows(std::span<const WantedRow> wanted, absl::Duration /*writer_wait*/,
                        RowVisitor visit) override {
    const FakeRows& rows = copy_.rows_later ? *copy_.rows_later : copy_.rows;
    for (const WantedRow& asked : wanted) {
      const auto found = rows.find(IdOf(asked.key));
      const std::string row = found == rows.end() ? "" : RowOf(found->first, found->second);
      RETURN_IF_ERROR(visit(row.empty() ? CurrentRow{}
                                        : CurrentRow{1, identity_.hasher.FingerprintOf(row), row}));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<v1::Position> ReadPosition() override {
    v1::Position position;
    position.set_engine(v1::Position::ENGINE_FILE);
    position.set_write_mark(identity_.write_mark);
    return position;
  }

 private:
  std::vector<MemoryRow> Hashed(const FakeRows& model) const {
    const Hasher& hasher = identity_.hasher;
    std::vector<MemoryRow> rows;
    for (const auto& [id, value] : model) {
      const Token token = copy_.token_of ? copy_.token_of(id) : hasher.TokenOf(KeyOf(id));
      rows.push_back({{token, hasher.FingerprintOf(RowOf(id, value))}, KeyOf(id)});
    }
    return rows;
  }

  const FakeCopy& copy_;
  Identity identity_ = FakeIdentity();
};

class TamperedChannel final : public DirectChannel {
 public:
  explicit TamperedChannel(FakeCopy copy)
      : DirectChannel({[this](auto&&...) { return std::make_unique<FakeReplica>(copy_); },
                       [this](auto&&...) { return FakeReplica(copy_).ReadPosition(); }}),
        copy_(std::move(copy)) {}

  absl::Status Send(const v1::ExchangeRequest& request) override {
    request_ = request;
    return DirectChannel::Send(request);
  }

  absl::StatusOr<v1::ExchangeResponse> Receive() override {
    ASSIGN_OR_RETURN(v1::ExchangeResponse frame, DirectChannel::Receive());
    if (copy_.tamper) RETURN_IF_ERROR(copy_.tamper(request_, frame));
    return frame;
  }

 private:
  FakeCopy copy_;
  v1::ExchangeRequest request_;
};

}  // namespace

Differences NaiveDiff(const FakeRows& source, const FakeRows& target) {
  Differences differences;
  for (const auto& [id, value] : source) {
    if (!target.contains(id)) {
      differences[id] = "missing";
    } else if (target.at(id) != value) {
      differences[id] = "changed";
    }
  }
  for (const auto& [id, value] : target) {
    if (!source.contains(id)) differences[id] = "extra";
  }
  return differences;
}

FakeRows NumberedRows(int64_t count) {
  FakeRows rows;
  for (int64_t id = 0; id < count; ++id) rows[id] = "row";
  return rows;
}

std::unique_ptr<Channel> FakeChannel(const FakeCopy& copy) {
  return std::make_unique<TamperedChannel>(copy);
}

Side FakeSide(const std::vector<FakeCopy>& shards) {
  std::vector<Shard> channels;
  channels.reserve(shards.size());
  for (const FakeCopy& copy : shards) {
    channels.emplace_back(fmt::format("shard{}", channels.size()), FakeChannel(copy));
  }
  return Side(std::move(channels));
}

ExchangeOutcome RunExchange(const std::vector<FakeCopy>& source,
                            const std::vector<FakeCopy>& target, ExchangeOptions options) {
  Side source_side = FakeSide(source);
  Side target_side = FakeSide(target);
  Exchange exchange(source_side, target_side, std::move(options));
  ExchangeOutcome outcome{.status = exchange.Open([](uint64_t, uint64_t) {})};
  if (outcome.status.ok()) {
    outcome.status = exchange.FindSuspects([&](const Suspect& suspect) {
      const char* const in_source = suspect.target.copies == 0 ? "missing" : "changed";
      // A key that is visited twice then matches no expectation.
      outcome.differences[IdOf(suspect.key)] += suspect.source.copies == 0 ? "extra" : in_source;
      return absl::OkStatus();
    });
  }
  for (const Step step : exchange.steps()) {
    outcome.steps += (outcome.steps.empty() ? "" : " ") + std::string(NameOf(step));
  }
  outcome.round_trips = exchange.round_trips();
  return outcome;
}

}  // namespace reckon
