#include "tests/sim/stage.h"

#include "tests/sim/positions.h"
#include "tests/support/in_memory.h"

namespace reckon::sim {
namespace {

constexpr Millis kLeaseTerm = 5000;

}  // namespace

class Stage::Lease final : public MemorySnapshot {
 public:
  Lease(Stage& stage, std::vector<MemoryRow> rows, Boundary boundary)
      : MemorySnapshot(std::move(rows), std::move(boundary),
                       MerkleTree::kMinDepth + (stage.dice_.OneIn(4) ? 1 : 0)),
        stage_(stage) {}

  absl::Status Read(TokenRange range, EntryVisitor visit) const override {
    return MemorySnapshot::Read(range, [&](std::span<const Entry> entries) {
      if (!entries.empty()) RETURN_IF_ERROR(Hold());
      return visit(entries);
    });
  }

  absl::Status Find(std::span<const Token> tokens, EntryVisitor visit) const override {
    RETURN_IF_ERROR(Hold());
    return MemorySnapshot::Find(tokens, visit);
  }

  void Renew() const override {
    if (stage_.world_.now() <= expires_) expires_ = stage_.world_.now() + kLeaseTerm;
  }

 private:
  absl::Status Hold() const {
    RETURN_IF_ERROR(stage_.Step(Reason::kDiskError));
    Renew();
    return stage_.world_.now() <= expires_ ? absl::OkStatus() : Fail(Reason::kLeaseExpired, "idle");
  }

  Stage& stage_;
  mutable Millis expires_ = stage_.world_.now() + kLeaseTerm;
};

// One shard of one node.
class Stage::Copy final : public Replica {
 public:
  Copy(Stage& stage, Node node, int shard, int shards)
      : stage_(stage), node_(node), shard_(shard), shards_(shards) {
    if (setup_.keyless) identity_.schema.key.clear();
    identity_.write_mark = std::to_string(world_.write_mark(node));
  }

  const Identity& identity() const override { return identity_; }

  absl::StatusOr<std::shared_ptr<const Snapshot>> Pin(const Freshness& freshness,
                                                      const ScanObserver& observer) override {
    RETURN_IF_ERROR(Query());
    RETURN_IF_ERROR(observer(0, setup_.rows));
    timeout_ = absl::ToInt64Milliseconds(freshness.timeout);
    if (setup_.replication == Replication::kFollowed || setup_.replication == Replication::kPushed)
      return ShowAt(reached());
    const Node scanned = setup_.breach == Breach::kScanMissesDamage ? kLeader : node_;
    Table table(setup_.rows);
    for (int id = 0; id < setup_.rows; ++id) {
      if (setup_.short_snapshots) RETURN_IF_ERROR(Query());
      table[id].content = world_.Read(scanned, id).content;
      if (Holds(id)) stage_.scans_[node_][id] = world_.Read(node_, id);
    }
    return Show(table, {});
  }

  absl::StatusOr<std::shared_ptr<const Snapshot>> Align(uint64_t offset,
                                                        const ScanObserver& /*observer*/) override {
    RETURN_IF_ERROR(Query());
    offset -= kFirstOffset;
    if (setup_.replication == Replication::kPushed) {
      for (Millis left = timeout_; left > 0 && reached() < offset; left -= 50) world_.Advance(50);
      if (reached() < offset) return Fail(Reason::kReplicaBehind, "no such watermark");
    } else if (reached() < offset || stage_.dice_.OneIn(8)) {
      return Show(world_.TableAt(node_, reached()), {});
    }
    return ShowAt(offset);
  }

  absl::Status ReadRows(std::span<const WantedRow> wanted, absl::Duration writer_wait,
                        RowVisitor visit) override {
    const bool minds_writers =
        writer_wait > absl::ZeroDuration() && setup_.breach != Breach::kWritersAreHidden;
    const bool writers_ended = !minds_writers || !setup_.is_postgres() ||
                               world_.AwaitWriters(node_, absl::ToInt64Milliseconds(writer_wait));
    RETURN_IF_ERROR(Query());
    for (const WantedRow& asked : wanted) {
      const auto id = static_cast<int>(IdOf(asked.key));
      const Row& row = Holds(id) ? world_.Observe(node_, id) : world_.Read(node_, id);
      CurrentRow current;
      std::string values;
      if (row.content > 0 && Holds(id) && (asked.seen || !world_.IsLostByIndex(node_, id))) {
        values = ValuesOf(id, row.content);
        current = {row.writers.size(), identity_.hasher.FingerprintOf(values), values,
                   VersionOf(row)};
      }
      // MySQL shows what is being written. PostgreSQL shows only that some writer has not ended.
      const bool leaves_no_mark = current.copies == 0 || setup_.keyless || !setup_.has_versions;
      current.unsteady = (setup_.is_mysql() ? minds_writers : !writers_ended) &&
                         (world_.IsBeingWritten(node_, id) || (!writers_ended && leaves_no_mark));
      RETURN_IF_ERROR(visit(current));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<v1::Position> ReadPosition() override {
    RETURN_IF_ERROR(Query());
    return PositionOf(setup_, world_, node_, stage_.dice_);
  }

  absl::StatusOr<v1::Heartbeat> ReadHeartbeat() {
    RETURN_IF_ERROR(Query());
    v1::Heartbeat heartbeat;
    (*heartbeat.mutable_beats())[1] = fmt::format("{:020}", world_.heartbeat(node_));
    return heartbeat;
  }

 private:
  absl::Status Query() const {
    return stage_.Step(stage_.dice_.Pick({Reason::kDatabaseError, Reason::kSchemaChanged}));
  }

  // Of the leader's transactions, how far this node's state has come.
  size_t reached() const {
    return node_ == kLeader ? world_.log().size() : world_.Reached(kFollower, kLeader);
  }

  uint64_t VersionOf(const Row& row) const {
    if (setup_.breach == Breach::kAnyMatchClears && node_ == kFollower) return stage_.dice_.Next();
    if (!setup_.has_versions) return setup_.breach == Breach::kOneRoundProves ? 1 : 0;
    uint64_t version = 0;
    for (const uint64_t writer : row.writers) version += Dice(writer).Next();
    return version;
  }

  bool Holds(int id) const { return id % shards_ == shard_; }

  std::string ValuesOf(int id, int content) const {
    return RowOf(id, setup_.keyless ? "copy" : std::to_string(content));
  }

  std::vector<MemoryRow> Hashed(const Table& table) const {
    const Hasher& hasher = identity_.hasher;
    std::vector<MemoryRow> rows;
    for (int id = 0; id < setup_.rows; ++id) {
      const int content = table[id].content;
      if (content == 0 || !Holds(id)) continue;
      MemoryRow& row = rows.emplace_back(MemoryRow{.key = KeyOf(id)});
      if (setup_.keyless) row.copies = content;
      row.element = {hasher.TokenOf(row.key), setup_.keyless
                                                  ? hasher.FingerprintOfCopies(row.key, row.copies)
                                                  : hasher.FingerprintOf(ValuesOf(id, content))};
    }
    return rows;
  }

  std::shared_ptr<const Snapshot> Show(const Table& table, Boundary boundary) const {
    std::vector<MemoryRow> rows = Hashed(table);
    auto lease = std::make_shared<Lease>(stage_, rows, std::move(boundary));
    if (setup_.cells_miss_a_write && node_ == kFollower && !rows.empty()) rows.pop_back();
    if (setup_.keeps_cells) lease->KeepCells(rows, CellCounts::kCellsNeeded);
    return lease;
  }

  std::shared_ptr<const Snapshot> ShowAt(size_t offset) const {
    Table table = world_.TableAt(node_, offset);
    if (setup_.replication == Replication::kPushed)
      return Show(table, {.watermark = kFirstOffset + offset});
    // One row may be shown as it is now, and marked so.
    Exactness exactness{kFirstOffset + offset};
    if (const int id = stage_.dice_.Below(8); id < setup_.rows) {
      table[id] = world_.Read(node_, id);
      exactness.inexact_tokens = {identity_.hasher.TokenOf(KeyOf(id))};
    }
    return Show(table, {.exactness = std::move(exactness)});
  }

  Stage& stage_;
  const Setup& setup_ = stage_.setup_;
  World& world_ = stage_.world_;
  Node node_;
  int shard_;
  int shards_;
  Identity identity_ = FakeIdentity();
  Millis timeout_ = 0;
};

// A request is answered at once, or only when its answer is awaited, so that sides which are asked
// together work in either order. Once cut, it stays cut.
class Stage::Wire final : public DirectChannel {
 public:
  Wire(Stage& stage, Host host) : DirectChannel(std::move(host)), stage_(stage) {}

  absl::Status Send(const v1::ExchangeRequest& request) override {
    RETURN_IF_ERROR(Carry());
    if (stage_.dice_.OneIn(2)) return DirectChannel::Send(request);
    delayed_ = request;
    return absl::OkStatus();
  }

  absl::StatusOr<v1::ExchangeResponse> Receive() override {
    RETURN_IF_ERROR(Carry());
    return DirectChannel::Receive();
  }

  absl::Duration round_trip() const override {
    return absl::Milliseconds(stage_.setup_.latency - 1);
  }

 private:
  absl::Status Carry() {
    if (delayed_) RETURN_IF_ERROR(DirectChannel::Send(*std::exchange(delayed_, std::nullopt)));
    if (cut_.ok()) cut_ = stage_.Step(Reason::kPeerUnavailable);
    return cut_;
  }

  Stage& stage_;
  std::optional<v1::ExchangeRequest> delayed_;
  absl::Status cut_;
};

Side Stage::OpenSide(Node node) {
  const int count = node == kLeader ? setup_.leader_shards : setup_.follower_shards;
  std::vector<Shard> shards;
  for (int shard = 0; shard < count; ++shard) {
    const auto open = [=, this](auto&&...) {
      return std::make_unique<Copy>(*this, node, shard, count);
    };
    const auto read_position = [open](auto&&...) { return open()->ReadPosition(); };
    const auto read_heartbeat = [open](auto&&...) { return open()->ReadHeartbeat(); };
    shards.emplace_back(node == kLeader ? "leader" : "follower",
                        std::make_unique<Wire>(*this, Host{open, read_position, read_heartbeat}));
  }
  return Side(std::move(shards));
}

absl::StatusOr<CurrentRow> Stage::ReadRow(Node node, const std::string& key,
                                          absl::Duration writer_wait) {
  CurrentRow found;
  RETURN_IF_ERROR(
      Copy(*this, node, 0, 1)
          .ReadRows(std::array{WantedRow{key}}, writer_wait, [&](const CurrentRow& row) {
            (found = row).values = {};
            return absl::OkStatus();
          }));
  return found;
}

Clock Stage::clock() {
  return {
      [this] {
        return absl::FromUnixMillis(setup_.breach == Breach::kClockStandsStill ? 0 : world_.now());
      },
      [this](absl::Duration time) {
        // A sleep may last longer than was asked, which also keeps the polls few.
        world_.Advance(absl::ToInt64Milliseconds(time) + dice_.Below(dice_.Pick({20, 400})));
        return Step(Reason::kCancelled);
      }};
}

absl::Status Stage::Step(Reason failure) {
  if (dice_.OneIn(4)) world_.Advance(dice_.Below(setup_.latency + 1));
  if (steps_ >= kMaxSteps) return Cancelled();
  if (steps_++ != faulty_step_) return absl::OkStatus();
  fault_ = dice_.Pick<std::string_view>({"failure", "failure", "restart", "freeze"});
  if (fault_ == "freeze") {
    world_.Advance(kLeaseTerm + 1);
    return absl::OkStatus();
  }
  // Where no position shows a pause, only the settling time would stand against it.
  if (fault_ == "restart" && setup_.replication != Replication::kUnseen && !setup_.settles)
    world_.Restart();
  return MakeFailure(failure, std::string(fault_));
}

}  // namespace reckon::sim
