// The age of stored state, on the steady clock. All processes of one boot share that clock, so the
// age outlasts a restart of the daemon.
#pragma once

#include <absl/time/time.h>

#include "reckon/v1/stored.pb.h"

namespace reckon {

// `began` is a reading of SteadyNow() from before the scan.
void SetScanTime(absl::Time began, v1::Head& head);

// When the scan began that the state rests on, to compare with SteadyNow(). Nothing shows the age
// of state from another boot or machine, since the wall clock may have been set meanwhile. It is
// taken to be 50 years old.
absl::Time ScanTimeOf(const v1::Head& head);

}  // namespace reckon
