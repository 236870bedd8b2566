// fallback ROWS times an exchange over 1,000 differences twice: with sound cells, and with cells
// that have missed a write, so that it has to fall back to detail.
#include <absl/time/clock.h>

#include "common/base/units.h"
#include "common/protocol/exchange.h"
#include "tests/support/in_memory.h"

namespace reckon {
namespace {

constexpr int64_t kDifferences = 1000;

class FixedReplica final : public Replica {
 public:
  explicit FixedReplica(std::shared_ptr<const Snapshot> snapshot)
      : snapshot_(std::move(snapshot)) {}

  const Identity& identity() const override { return identity_; }
  absl::StatusOr<std::shared_ptr<const Snapshot>> Pin(const Freshness& /*freshness*/,
                                                      const ScanObserver& /*observer*/) override {
    return snapshot_;
  }
  absl::Status ReadRows(std::span<const WantedRow> /*wanted*/, absl::Duration /*writer_wait*/,
                        RowVisitor /*visit*/) override {
    return Fail(Reason::kInternal, "an exchange reads no rows");
  }
  absl::StatusOr<v1::Position> ReadPosition() override { return v1::Position(); }

 private:
  Identity identity_ = FakeIdentity();
  std::shared_ptr<const Snapshot> snapshot_;
};

Side SideOf(int64_t count, int64_t drifted, bool misses_a_write) {
  const Hasher hasher = FakeIdentity().hasher;
  std::vector<MemoryRow> rows;
  for (int64_t id = 0; id < count; ++id)
    rows.push_back(
        {{hasher.TokenOf(KeyOf(id)), hasher.FingerprintOf(RowOf(id, id < drifted ? "new" : "old"))},
         KeyOf(id)});
  const auto snapshot = std::make_shared<MemorySnapshot>(rows);
  snapshot->KeepCells(std::span(rows).first(rows.size() - (misses_a_write ? 1 : 0)), 1 << 16);
  const auto open = [snapshot](auto&&...) { return std::make_unique<FixedReplica>(snapshot); };
  return {"side", std::make_unique<DirectChannel>(Host{open})};
}

bool Measure(int64_t rows, bool misses_a_write) {
  Side source = SideOf(rows, 0, /*misses_a_write=*/false);
  Side target = SideOf(rows, kDifferences, misses_a_write);
  Exchange exchange(source, target, {});
  const absl::Time start = absl::Now();
  int64_t found = 0;
  const auto count = [&](const Suspect& /*suspect*/) {
    ++found;
    return absl::OkStatus();
  };
  if (!exchange.Open([](uint64_t, uint64_t) {}).ok() || !exchange.FindSuspects(count).ok() ||
      found != kDifferences)
    return false;
  // Both sides are metered here, and between daemons only one.
  fmt::print("{{\"seconds\": {}, \"bytes\": {}, \"fell_back\": {}}}\n",
             absl::ToDoubleSeconds(absl::Now() - start), exchange.bytes() / 2,
             exchange.effort().iblt_fell_back());
  return true;
}

}  // namespace
}  // namespace reckon

int main(int argc, char** argv) {
  const auto rows = static_cast<int64_t>(reckon::ParseCount(argc > 1 ? argv[1] : "").value_or(0));
  return reckon::Measure(rows, false) && reckon::Measure(rows, true) ? 0 : 1;
}
