#include <atomic>
#include <new>
#include <stdexcept>
#include <system_error>

#include "common/base/exhaustion.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/base/workers.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

TEST(Text, Utf8HasNoSurrogateOverlongOrCutCharacter) {
  for (const char* text : {"", "plain", "é€😀", "\xf4\x8f\xbf\xbf"}) EXPECT_TRUE(IsUtf8(text));
  for (const char* text : {"\xe9", "\xed\xa0\x80", "\xc0\x80", "\xe2\x82", "\xf4\x90\x80\x80"})
    EXPECT_FALSE(IsUtf8(text)) << Hex(text);
}

TEST(Bytes, VarintsRoundTripAtEveryLength) {
  for (int bits = 0; bits < 64; ++bits) {
    const uint64_t value = ~uint64_t{0} >> bits;
    const std::string bytes = Written([&](ByteWriter& out) { out.Varint(value); });
    EXPECT_EQ(bytes.size(), VarintBytes(value));
    EXPECT_EQ(ByteReader(bytes).Varint(), value);
  }
}

TEST(Bytes, ReadingPastTheEndFailsForGood) {
  ByteReader in("\x05xy");
  EXPECT_EQ(in.Sized(), "");
  EXPECT_EQ(in.Fixed<uint8_t>(), 0);
  EXPECT_FALSE(in.ok());
}

TEST(Text, InertLeavesNothingForATerminalToActOn) {
  EXPECT_EQ(Inert("a\x1b[2J\r\n\xc2\x9b\xff行"), "a\\u{1b}[2J\\r\\n\\u{9b}\\xff行");
  EXPECT_EQ(Inert(std::string{'\xe2', '\x80', '\xae'}), "\\u{202e}");
  EXPECT_EQ(Quoted("say \"\\n\""), R"("say \"\\n\"")");
}

TEST(Text, CaseFoldsBeyondAscii) { EXPECT_EQ(FoldCase("GRÖSSE"), FoldCase("Größe")); }

TEST(Units, ReadAsUsersWriteThem) {
  EXPECT_EQ(Must(ParseSize("512MB")), 512'000'000);
  EXPECT_EQ(Must(ParseSize("2 GiB")), uint64_t{2} << 30);
  EXPECT_EQ(Must(ParseDuration("1h30m")), absl::Minutes(90));
  for (const char* bad : {"", "512", "MB", "-1MB", "99999999999GB"})
    EXPECT_FALSE(ParseSize(bad).ok());
  for (const char* bad : {"", "5", "-1s", "inf"}) EXPECT_FALSE(ParseDuration(bad).ok());
  EXPECT_EQ(FormatCount(1'234'567), "1,234,567");
}

TEST(Status, KeepsItsReasonThroughContext) {
  const absl::Status status = Within("replica", Fail(Reason::kPeerUnavailable, "gone"));
  EXPECT_EQ(Outcome(status), "peer_unavailable: replica: gone");
  EXPECT_TRUE(IsRetryable(ReasonOf(status)));
}

TEST(Workers, RunEveryTask) {
  std::atomic<int> runs = 0;
  Workers workers;
  for (int i = 0; i < 1000; ++i) {
    Must(workers.Submit([&] {
      ++runs;
      return absl::OkStatus();
    }));
  }
  Must(workers.Finish());
  EXPECT_EQ(runs, 1000);
}

// The submitter's policy after one task, after two, and once the workers are gone.
std::vector<int> PoliciesOfSubmitter(int at_start) {
  std::vector<int> policies;
  std::jthread([&] {
    const sched_param no_priority{};
    ASSERT_EQ(sched_setscheduler(0, at_start, &no_priority), 0);
    for (Workers workers; policies.size() < 2;) {
      Must(workers.Submit([] { return absl::OkStatus(); }));
      policies.push_back(sched_getscheduler(0));
    }
    policies.push_back(sched_getscheduler(0));
  }).join();
  return policies;
}

TEST(Workers, KeepALongReadFromDisplacingItsServer) {
  EXPECT_THAT(PoliciesOfSubmitter(SCHED_OTHER), ElementsAre(SCHED_OTHER, SCHED_BATCH, SCHED_OTHER));
}

TEST(Workers, KeepAPolicyThatTheOperatorChose) {
  EXPECT_THAT(PoliciesOfSubmitter(SCHED_IDLE), ElementsAre(SCHED_IDLE, SCHED_IDLE, SCHED_IDLE));
}

TEST(Exhaustion, OnAnyThreadBecomesAFailureWithAWayOut) {
  const absl::Status parallel = UnlessExhausted([] {
    InParallel(8, 4, [](size_t) { throw std::bad_alloc(); });
    return absl::OkStatus();
  });
  EXPECT_EQ(ReasonOf(parallel), Reason::kLimitExceeded);
  EXPECT_THAT(MessageOf(parallel), HasSubstr("out of memory; allow the process more"));

  Workers workers;
  for (int i = 0; i < 8; ++i) {
    workers
        .Submit([]() -> absl::Status {
          throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again));
        })
        .IgnoreError();
  }
  EXPECT_THAT(MessageOf(workers.Finish()), HasSubstr("a thread cannot be started"));
}

TEST(Exhaustion, DoesNotHideOtherExceptions) {
  const auto fault = []() -> absl::Status { throw std::out_of_range("a fault"); };
  EXPECT_THROW(UnlessExhausted(fault).IgnoreError(), std::out_of_range);
}

TEST(Workers, ReportAFailureOfAnyTask) {
  Workers workers;
  for (int i = 0; i < 100; ++i) {
    workers.Submit([i] { return i == 99 ? Cancelled() : absl::OkStatus(); }).IgnoreError();
  }
  EXPECT_EQ(ReasonOf(workers.Finish()), Reason::kCancelled);
}

}  // namespace
}  // namespace reckon
