// Many SFPU headers of older trees include this without using it, and the real one needs the whole firmware.
#pragma once
