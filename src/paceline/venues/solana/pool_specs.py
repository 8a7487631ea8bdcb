"""Which pools to follow, as a config file gives them."""

from typing import Final, Literal

from paceline.config import Table
from paceline.errors import ConfigError
from paceline.venues.solana.addresses import to_key
from paceline.venues.solana.mints import MINTS


class PoolSpec(Table, frozen=True):
    """A pool is quoted only if it really holds these two mints, in either order."""

    kind: Literal["whirlpool", "raydium"]
    address: str
    mint: str
    quote_mint: str = MINTS["USDC"]

    def __post_init__(self) -> None:
        if self.kind not in ("whirlpool", "raydium"):
            raise ConfigError(f"A pool's kind is 'whirlpool' or 'raydium', not {self.kind!r}.")
        for address in (self.address, self.mint, self.quote_mint):
            to_key(address)


DEFAULT_POOLS: Final = {
    "SOL": PoolSpec("whirlpool", "Czfq3xZZDmsdGdUyrNLtRhGc47cXcZtLG4crryfu44zE", MINTS["SOL"]),
    "RAY": PoolSpec("raydium", "6UmmUiYoBjSrhakAobJw8BvkmJtDVxaeBtbt7rxWo1mg", MINTS["RAY"]),
    "ORCA": PoolSpec("whirlpool", "5Z66YYYaTmmx1R4mATAGLSc8aV4Vfy5tNdJQzk1GP9RF", MINTS["ORCA"]),
    "JUP": PoolSpec("whirlpool", "HrLmpzp8Nu5wkn9SGZYSS9Ms6deTvMgGc6BETp4161ZX", MINTS["JUP"]),
}
