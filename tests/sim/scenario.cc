#include "tests/sim/scenario.h"

#include <fmt/format.h>

#include "common/compare/comparison.h"
#include "common/compare/evidence.h"
#include "tests/sim/judge.h"
#include "tests/sim/repair.h"
#include "tests/sim/stage.h"

namespace reckon::sim {
namespace {

constexpr Millis kTimeout = 2000;
constexpr uint64_t kSeedsPerSweep = 1000;

struct Result {
  v1::Summary summary;
  std::vector<v1::Row> rows;
  std::vector<Finding> findings;
  std::vector<Truth> truths;

  bool is_complete() const { return summary.verdict() != v1::VERDICT_INCOMPLETE; }

  std::string Ending() const {
    if (!is_complete()) return "incomplete: " + summary.failure().reason();
    return fmt::format("{} by {}", NameOf(summary.verdict()), summary.confirmed_by());
  }
};

// One world, and the comparisons that are made of it.
class Trial {
 public:
  Trial(const Setup& setup, uint64_t seed, int64_t faulty_step, Tally& tally)
      : setup_(setup),
        world_(setup, seed),
        stage_(setup, world_, ~seed, faulty_step),
        tally_(tally) {}

  // Returns what was wrong, or nothing.
  std::string Run() {
    const Result first = Compare();
    steps_ = stage_.steps();
    if (std::string wrong = Check(first); !wrong.empty()) return wrong;
    const std::string& reason = first.summary.failure().reason();
    // A repair writes the rows that are settled, whatever became of the others.
    if (setup_.repairs && (first.is_complete() || reason == "unsettled"))
      return Repair({setup_, world_, stage_, source(), Options()}, first.summary, first.findings,
                    tally_);
    if (first.is_complete()) return "";
    if (stage_.fault().empty() && reason != "unsettled" && reason != "replica_behind" &&
        (reason != "lag_unknown" || (setup_.route == Route::kDirect && !setup_.has_heartbeat &&
                                     !setup_.pauses && !setup_.switches_over)))
      return "with no fault, it failed: " + first.summary.failure().message();

    world_.Calm();
    stage_.StopFaults();
    const Result second = Compare();
    if (second.is_complete() ||
        (!setup_.can_prove() && second.summary.failure().reason() == "lag_unknown"))
      return Check(second);
    return "after the faults had stopped, it failed: " + second.summary.failure().message();
  }

  // Of the first comparison.
  int64_t steps() const { return steps_; }

 private:
  Node source() const { return setup_.follower_is_source ? kFollower : kLeader; }
  Node target() const { return setup_.follower_is_source ? kLeader : kFollower; }

  ComparisonOptions Options() {
    const absl::Duration timeout = absl::Milliseconds(kTimeout);
    ComparisonOptions options{.exchange = {.freshness = {.timeout = timeout},
                                           .strategy = StepOf(v1::Strategy(setup_.strategy)),
                                           .strong = setup_.strong},
                              .wait_policy = {.timeout = timeout},
                              .clock = stage_.clock()};
    options.quiet_batch_rows = setup_.quiet_batch_rows;
    if (setup_.settles) options.wait_policy.settle = absl::Milliseconds(setup_.lag + 1);
    if (setup_.has_heartbeat) options.wait_policy.heartbeat = "beats.number";
    return options;
  }

  Result Compare() {
    Result result;
    ComparisonOptions options = Options();
    options.on_row = [&](const Schema&, const Evidence& evidence,
                         const std::array<CurrentRow, 2>& rows, bool settled) {
      if (setup_.repairs && settled && evidence.StoodStill(kSource))
        result.findings.push_back(Finding::Of(evidence, rows));
      return absl::OkStatus();
    };
    const EventSink sink = [&](const v1::ReconcileResponse& event) {
      std::ranges::copy(event.rows().rows(), std::back_inserter(result.rows));
      return absl::OkStatus();
    };
    const auto open = [&] { return Sides{stage_.OpenSide(source()), stage_.OpenSide(target())}; };
    PagePool pool(/*memory_bytes=*/1 << 20, "");
    const Judge judge(setup_, world_);
    result.summary = CompareTable(open, options, pool, sink);
    result.truths = judge.Truths(stage_.scans());
    ++tally_[result.Ending()];
    return result;
  }

  std::string Check(const Result& result) const {
    if (stage_.steps() >= Stage::kMaxSteps) return "it never ended";
    const std::vector<Truth>& truths = result.truths;
    std::vector<bool> reported(setup_.rows);
    for (const v1::Row& row : result.rows) {
      const int id = std::stoi(row.key(0).value().text());
      if (reported.at(id)) return fmt::format("row {} was reported twice", id);
      reported[id] = true;
      if (row.change() == v1::CHANGE_UNSETTLED) {
        if (result.is_complete())
          return fmt::format("row {} is unsettled in a complete result", id);
      } else if (setup_.can_await_writes() && !truths[id].may_differ) {
        return fmt::format("row {} only lagged, and was reported as {}", id, NameOf(row.change()));
      } else if (!IsDescribed(row, truths[id])) {
        return fmt::format("row {} was never {}", id, NameOf(row.change()));
      }
    }
    if (!result.is_complete()) return "";
    for (int id = 0; id < setup_.rows; ++id) {
      if (!reported[id] && !truths[id].may_agree)
        return fmt::format("row {} has drifted, and was not reported", id);
    }
    const bool says_same = result.summary.verdict() == v1::VERDICT_SAME;
    return says_same == result.rows.empty() ? "" : "the verdict contradicts the rows";
  }

  // Whether it tells of some content that the source has had, and some that the target has.
  bool IsDescribed(const v1::Row& row, const Truth& truth) const {
    for (const int left : truth.contents[source()]) {
      for (const int right : truth.contents[target()]) {
        const int surplus = setup_.keyless ? left - right : (left > 0) - (right > 0);
        const v1::Change change = surplus > 0   ? v1::CHANGE_MISSING
                                  : surplus < 0 ? v1::CHANGE_EXTRA
                                                : v1::CHANGE_CHANGED;
        const uint64_t copies = setup_.keyless ? std::abs(surplus) : 0;
        if (left != right && row.change() == change && row.copies() == copies) return true;
      }
    }
    return false;
  }

  const Setup& setup_;
  World world_;
  Stage stage_;
  Tally& tally_;
  int64_t steps_ = 0;
};

}  // namespace

std::string RunScenario(uint64_t seed, Tally& tally, Breach breach) {
  Dice dice(seed);
  const Setup setup = Setup::Draw(dice, breach);
  const uint64_t trial_seed = dice.Next();
  const bool sweeps = seed % kSeedsPerSweep == 0 && setup.rows < 100;
  int64_t faulty_step = sweeps          ? 0
                        : dice.OneIn(3) ? dice.Below(dice.Pick({30, 200}))
                                        : Stage::kNoFault;
  for (;; ++faulty_step) {
    Trial trial(setup, trial_seed, faulty_step, tally);
    if (const std::string wrong = trial.Run(); !wrong.empty())
      return fmt::format("{} ({} faulty-step={})", wrong, setup.Describe(), faulty_step);
    if (!sweeps || faulty_step >= trial.steps()) return "";
  }
}

}  // namespace reckon::sim
