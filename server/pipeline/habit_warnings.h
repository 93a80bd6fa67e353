#pragma once

#include "server/pipeline/task.h"

namespace sluice::server {

// Warns of each of its chain's habits that applies to this image, which is decoded. Pixels that
// lie on a GPU are not looked at.
void WarnOfHabits(ImageTask& task);

}  // namespace sluice::server
