// Older trees include this part of SFPI by name.
#pragma once

#include "sfpi.h"
