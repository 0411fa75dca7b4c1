// A few of the vendor's headers ask for this part of newlib by name.
#pragma once

#include <stdint.h>
