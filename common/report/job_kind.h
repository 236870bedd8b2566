#pragma once

#include "reckon/v1/admin.pb.h"

namespace reckon {

// As reports, logs and metrics spell it.
inline const char* KindOf(const v1::Job& job) {
  if (job.has_repair()) return job.repair().apply() ? "apply" : "plan";
  return job.has_undo() ? "undo" : "reconcile";
}

inline bool MayWrite(const v1::Job& job) { return job.repair().apply() || job.has_undo(); }

}  // namespace reckon
