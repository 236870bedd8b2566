#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/protocol/key_step.h"
#include "common/protocol/planner.h"
#include "common/protocol/scope.h"
#include "common/protocol/side_pair.h"

namespace reckon {

struct ExchangeOptions {
  std::string dataset;
  std::string table;
  Freshness freshness;
  // A step that must be taken; by default the planner's choice.
  std::optional<Step> strategy;
  // Begin with the buckets' strong hashes, which do not rest on the digests.
  bool strong = false;
  Terms terms;
};

// The asking end of an exchange: finds the keys under which two sides' snapshots differ. It does
// no I/O of its own, and neither side need be local. Used once; not thread-safe.
class Exchange {
 public:
  Exchange(Side& source, Side& target, ExchangeOptions options)
      : sides_{source, target}, options_(std::move(options)) {}

  // Checks the headers, and waits until both sides have pinned a snapshot.
  absl::Status Open(Side::ProgressVisitor on_progress);

  // Has the target pin its state at the source's watermark or log offset instead.
  absl::Status Align(uint64_t offset);

  // Visits each differing key once, in no order. If this fails, none of them may be reported.
  absl::Status FindSuspects(SuspectVisitor visit);

  // These are known after Open(). The schema is the source's.
  const Schema& schema() const { return schema_; }
  const std::vector<v1::Conversion>& conversions() const { return conversions_; }
  const Root& source_root() const { return source_root_; }
  const Root& target_root() const { return target_root_; }

  // In the order of their first use.
  const std::vector<Step>& steps() const { return steps_; }
  // What has travelled, by step.
  const std::vector<v1::StepCost>& costs() const { return costs_; }
  uint32_t round_trips() const { return sides_.round_trips; }
  uint64_t bytes() const { return sides_.metered_bytes() - other_bytes_; }
  // Takes what the caller itself has asked of the sides since the last step out of bytes().
  void ForgetOtherTraffic();
  const v1::Effort& effort() const { return sides_.effort; }

 private:
  absl::Status ExchangeHeaders();
  // Reads one side's root, and meanwhile keeps the other's lease.
  static absl::StatusOr<Root> AwaitRoot(Side& side, Side& other, Side::ProgressVisitor on_progress);
  // Has both sides check their state.
  void Doubt();
  void NoteStep(Step step);
  // Puts the traffic since the last call down to this step.
  void Charge(std::string_view step);
  // Takes one step, which narrows scope_ or clears it.
  absl::Status Take(Step step, SuspectVisitor visit);
  absl::Status Descend();
  absl::Status CompareBuckets();
  // Starts a new scope, to which Keep() then adds the ranges that differ.
  void Narrow(int bits);
  absl::Status Keep(uint32_t prefix, const Digest& source, const Digest& target);
  // What the roots say that both sides hold, which bounds what they may go on to send.
  uint64_t claimed_elements() const {
    return source_root_.digest.count + target_root_.digest.count;
  }

  SidePair sides_;
  ExchangeOptions options_;
  Schema schema_;
  std::vector<v1::Conversion> conversions_;
  Root source_root_;
  Root target_root_;
  std::vector<Step> steps_;
  std::vector<v1::StepCost> costs_;
  uint64_t other_bytes_ = 0;

  Scope scope_;
  Situation situation_;
  // Set once a sketch has failed or contradicted another.
  bool needs_detail_ = false;
  // The source's digest less the target's, over the entries fetched so far.
  Digest explained_;
  uint64_t suspects_ = 0;
};

}  // namespace reckon
