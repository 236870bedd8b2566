#pragma once

#include <sched.h>

namespace reckon {

// While it lives, this thread and those that it starts do not displace another when they wake.
// Their share of the CPU stays the same. It is for a thread that reads many rows from a server,
// which sends a few kilobytes at a time. Where the two share a busy core, each send would otherwise
// interrupt the server. A policy that the operator has chosen is left alone.
class BatchScheduling {
 public:
  BatchScheduling() : is_set_(sched_getscheduler(0) == SCHED_OTHER && Set(SCHED_BATCH)) {}
  BatchScheduling(const BatchScheduling&) = delete;
  BatchScheduling& operator=(const BatchScheduling&) = delete;
  ~BatchScheduling() {
    if (is_set_) Set(SCHED_OTHER);
  }

 private:
  static bool Set(int policy) {
    const sched_param no_priority{};
    return sched_setscheduler(0, policy, &no_priority) == 0;
  }

  bool is_set_;
};

}  // namespace reckon
