"""What the plugins run on the controller. Importing any of it makes the `werkmeister` package importable."""

from __future__ import annotations

from . import package

package.make_importable()
