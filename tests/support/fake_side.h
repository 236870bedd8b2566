// Sides over rows held in memory, which answer with no thread, socket or clock.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/protocol/exchange.h"
#include "tests/support/in_memory.h"

namespace reckon {

// Rows of (id number, value text).
using FakeRows = std::map<int64_t, std::string>;

// "missing", "extra" or "changed" for each id that differs.
using Differences = std::map<int64_t, std::string>;

// The reference for every comparison. It shares no code with the product.
Differences NaiveDiff(const FakeRows& source, const FakeRows& target);

FakeRows NumberedRows(int64_t count);

// Sees each frame before the asking side does. A failure is the channel's.
using Tamper = std::function<absl::Status(const v1::ExchangeRequest&, v1::ExchangeResponse&)>;

struct FakeCopy {
  FakeRows rows;
  // What reading a row again finds, if the table has changed since its snapshot.
  std::optional<FakeRows> rows_later;
  // By default, a hash of the key.
  std::function<Token(int64_t id)> token_of;
  // The rows that its kept cells reflect. Without them it keeps no cells.
  std::optional<FakeRows> rows_in_cells;
  std::function<void(Identity&)> adjust_identity;
  Tamper tamper;
};

std::unique_ptr<Channel> FakeChannel(const FakeCopy& copy);
Side FakeSide(const std::vector<FakeCopy>& shards);

struct ExchangeOutcome {
  absl::Status status;
  Differences differences;
  // Joined by spaces.
  std::string steps;
  uint32_t round_trips = 0;
};

ExchangeOutcome RunExchange(const std::vector<FakeCopy>& source,
                            const std::vector<FakeCopy>& target, ExchangeOptions options = {});

}  // namespace reckon
