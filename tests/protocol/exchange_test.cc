#include "tests/support/fake_side.h"
#include "tests/support/property.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

using Strategy = std::optional<Step>;
constexpr std::array<Strategy, 5> kStrategies = {std::nullopt, Step::kMerkle, Step::kBuckets,
                                                 Step::kIblt, Step::kDetail};

// A few thousand rows at most, of which any share differs.
std::pair<FakeRows, FakeRows> DriftedPair() {
  const FakeRows source = NumberedRows(*rc::gen::element(0, 1, 2, 50, 3000));
  FakeRows target = source;
  std::mt19937_64 random(*rc::gen::arbitrary<uint64_t>());
  for (int edits = *rc::gen::element(0, 1, 5, 200, 4000); edits > 0; --edits) {
    const auto id = static_cast<int64_t>(random() % (source.size() + 20));
    if (random() % 3 == 0) {
      target.erase(id);
    } else {
      target[id] = "drifted";
    }
  }
  return {source, target};
}

std::vector<FakeCopy> Sharded(const FakeRows& rows, size_t count, uint64_t seed) {
  std::vector<FakeCopy> shards(count);
  std::mt19937_64 random(seed);
  for (const auto& row : rows) shards[random() % count].rows.insert(row);
  return shards;
}

void AssertEveryStrategyFinds(const Differences& expected, const std::vector<FakeCopy>& source,
                              const std::vector<FakeCopy>& target) {
  for (const Strategy strategy : kStrategies) {
    const ExchangeOutcome outcome = RunExchange(source, target, {.strategy = strategy});
    RC_ASSERT(Outcome(outcome.status) == "ok");
    RC_ASSERT(outcome.differences == expected);
    if (strategy) RC_ASSERT(outcome.steps.find(NameOf(*strategy)) != std::string::npos);
  }
  RC_ASSERT(RunExchange(source, target, {.strong = true}).differences == expected);
}

RC_GTEST_PROP(Exchange, EveryStrategyMatchesANaiveDiff, (bool swap, bool keep_cells)) {
  auto [source, target] = DriftedPair();
  if (swap) std::swap(source, target);
  const auto copy = [&](const FakeRows& rows) {
    return FakeCopy{.rows = rows, .rows_in_cells = keep_cells ? std::optional(rows) : std::nullopt};
  };
  AssertEveryStrategyFinds(NaiveDiff(source, target), {copy(source)}, {copy(target)});
}

RC_GTEST_PROP(Exchange, KeysOnOneTokenStayApart, ()) {
  const auto [source, target] = DriftedPair();
  const auto four_to_a_token = [](int64_t id) { return Token{0x9e3779b97f4a7c15} * (id / 4); };
  AssertEveryStrategyFinds(NaiveDiff(source, target),
                           {{.rows = source, .token_of = four_to_a_token}},
                           {{.rows = target, .token_of = four_to_a_token}});
}

RC_GTEST_PROP(Exchange, ASideMayBeTheSumOfShards, (uint64_t seed)) {
  const auto [source, target] = DriftedPair();
  AssertEveryStrategyFinds(NaiveDiff(source, target), Sharded(source, 3, seed),
                           Sharded(target, *rc::gen::inRange(1, 6), seed + 1));
}

TEST(Exchange, TokensAtTheEndsOfTheSpaceAreCovered) {
  const auto ends = [](int64_t id) { return id == 0 ? 0 : ~Token{0}; };
  for (const Strategy strategy : kStrategies) {
    EXPECT_EQ(
        RunExchange({{.rows = NumberedRows(2), .token_of = ends}}, {{}}, {.strategy = strategy})
            .differences,
        NaiveDiff(NumberedRows(2), {}));
  }
}

TEST(Exchange, AKeyOnTwoShardsIsNamed) {
  const FakeRows row = {{7, "x"}};
  EXPECT_EQ(Outcome(RunExchange({{row}}, {{row}, {FakeRows{{7, "x"}, {8, "y"}}}}).status),
            "duplicate_key: the key (id=7) is on more than one shard of the target");
}

class LargeExchange : public testing::Test {
 protected:
  void Drift(int64_t count) {
    for (int64_t id = 0; id < count; ++id) target_.rows[id] = "drifted";
  }

  // The steps and the round trips, once the answer has been checked.
  std::string Transcript(ExchangeOptions options = {}) {
    const ExchangeOutcome outcome = RunExchange({source_}, {target_}, std::move(options));
    Must(outcome.status);
    EXPECT_EQ(outcome.differences, NaiveDiff(source_.rows, target_.rows));
    return fmt::format("{} in {}", outcome.steps, outcome.round_trips);
  }

  FakeCopy source_{NumberedRows(60'000)};
  FakeCopy target_ = source_;
};

TEST_F(LargeExchange, EqualRootsEndAtTheHeader) { EXPECT_EQ(Transcript(), "header in 1"); }

TEST_F(LargeExchange, AFewRowsAreFoundByDescentAndIblt) {
  Drift(100);
  EXPECT_EQ(Transcript(), "header merkle iblt in 7");
}

TEST_F(LargeExchange, KeptCellsSkipTheDescent) {
  Drift(100);
  source_.rows_in_cells = source_.rows;
  target_.rows_in_cells = target_.rows;
  EXPECT_EQ(Transcript(), "header iblt in 3");
}

TEST_F(LargeExchange, AnEmptySideGoesStraightToDetail) {
  target_.rows.clear();
  EXPECT_EQ(Transcript(), "header detail in 3");
}

TEST_F(LargeExchange, ALargeIbltIsCutIntoParts) {
  Drift(20'000);
  EXPECT_THAT(Transcript({.strategy = Step::kIblt}), testing::StartsWith("header iblt in"));
}

TEST_F(LargeExchange, KeptCellsStandInForSomeOfTheReading) {
  Drift(9000);
  source_.rows_in_cells = source_.rows;
  target_.rows_in_cells = target_.rows;
  std::vector<int> parts_asked;
  source_.tamper = [&](const v1::ExchangeRequest& request, v1::ExchangeResponse& frame) {
    if (request.has_cells() && frame.last()) parts_asked.push_back(request.cells().parts_size());
    return absl::OkStatus();
  };
  EXPECT_THAT(Transcript({.strategy = Step::kIblt}), testing::StartsWith("header iblt in"));
  EXPECT_LT(parts_asked.front(), 230);
  EXPECT_EQ(parts_asked.back(), 1);
}

TEST_F(LargeExchange, CellsThatMissedAWriteFallBackToDetail) {
  Drift(3);
  source_.rows_in_cells = source_.rows;
  target_.rows_in_cells = target_.rows;
  Drift(4);
  EXPECT_EQ(Transcript(), "header iblt detail in 5");
}

TEST_F(LargeExchange, AnEstimateFarTooLowFallsBackToDetail) {
  Drift(500);
  source_.tamper = target_.tamper = [](const auto& request, v1::ExchangeResponse& frame) {
    if (request.has_counts()) frame.set_data(std::string(frame.data().size(), '\0'));
    return absl::OkStatus();
  };
  EXPECT_EQ(Transcript({.strategy = Step::kIblt}), "header iblt detail in 8");
}

TEST_F(LargeExchange, StrongHashesCatchWhatDigestsWouldMiss) {
  target_.tamper = [](const v1::ExchangeRequest& request, v1::ExchangeResponse& frame) {
    if (request.has_buckets()) frame.mutable_data()->back() ^= 1;
    return absl::OkStatus();
  };
  EXPECT_EQ(Transcript({.strong = true}), "header buckets detail in 3");
}

// Each frame in turn is lost, cut short, lengthened or altered.
TEST(Exchange, ABrokenPeerNeverYieldsAWrongAnswer) {
  const FakeRows source = NumberedRows(300);
  FakeRows target = NumberedRows(295);
  target[5] = "drifted";
  const std::vector<std::function<absl::Status(std::string&)>> faults = {
      [](std::string&) { return Fail(Reason::kPeerUnavailable, "gone"); },
      [](std::string& data) { return data.resize(data.size() / 2), absl::OkStatus(); },
      [](std::string& data) { return data.append("x"), absl::OkStatus(); },
      [](std::string& data) { return std::ranges::fill(data, '\0'), absl::OkStatus(); },
  };
  int failures = 0;
  for (const Strategy strategy : kStrategies) {
    for (const auto& fault : faults) {
      for (int victim = 0; victim < 8; ++victim) {
        int frames = 0;
        const Tamper tamper = [&](const v1::ExchangeRequest&, v1::ExchangeResponse& frame) {
          return frames++ == victim ? fault(*frame.mutable_data()) : absl::OkStatus();
        };
        const ExchangeOutcome outcome =
            RunExchange({{source}}, {{.rows = target, .tamper = tamper}}, {.strategy = strategy});
        failures += outcome.status.ok() ? 0 : 1;
        EXPECT_TRUE(!outcome.status.ok() || outcome.differences == NaiveDiff(source, target));
      }
    }
  }
  EXPECT_GT(failures, 80);
}

}  // namespace
}  // namespace reckon
