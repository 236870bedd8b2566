#pragma once

#include <map>
#include <string>

#include "common/protocol/key_step.h"
#include "common/report/report.h"

namespace reckon {

// Tells a report which of its rows were last written on the target itself, and when. It stands
// between a comparison and its sink, which must outlive it. Not thread-safe.
class Causes {
 public:
  explicit Causes(const EventSink& sink) : sink_(sink) {}

  // `local_writes` are the target's.
  void SetLocalWrites(LocalWriteTimes local_writes) { by_token_ = std::move(local_writes); }
  // Call it for each suspect before its row is reported.
  void Note(const Suspect& suspect);
  // Passes the event on, with `cause` and `written_at` in the rows that have them.
  absl::Status Forward(const v1::ReconcileResponse& event) const;

 private:
  const EventSink& sink_;
  LocalWriteTimes by_token_;
  // A reported row has its canonical key, and no token.
  std::map<std::string, absl::Time> by_key_;
};

}  // namespace reckon
