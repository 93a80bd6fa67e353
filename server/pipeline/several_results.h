#pragma once

#include "server/pipeline/task.h"

// The tasks of an image that has several results. They are a list, by ImageTask::next, which is
// admitted as a whole and then goes through the stations one task after another.
namespace sluice::server {

// Orders planned tasks. Those that read the file alike become neighbours, of which only the first
// decodes it. Those that failed go last. The first task gets what `first` has reserved.
void ArrangeResults(TaskPtr& first);

// Fails each task that has not failed yet as `first` did.
void FailAlike(ImageTask& first);

// Makes the memory that was reserved for all last until the last of them ends.
void ShareReservation(ImageTask& first);

// Gives what the task decoded, or its failure to, to the next one if that inherits it. Call it
// before anything changes the planes' metadata.
void PassInputOn(ImageTask& task);

// The task that may set out now that this one is filtered or has failed. Otherwise null.
TaskPtr ReleaseNext(ImageTask& task);

}  // namespace sluice::server
