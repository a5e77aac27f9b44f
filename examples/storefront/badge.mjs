// Prints a product's badges, from a sidecar: node badge.mjs PRODUCT [URL]
const [product, sidecar = "http://127.0.0.1:7411"] = process.argv.slice(2);

// A page goes on without badges if the sidecar is down, slow or has no ranks.
async function badges(product) {
  const url = new URL("/v1/badges", sidecar);
  url.searchParams.set("product", product);
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(5000) });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error);
    return answer.products[0].badges;
  } catch (error) {
    console.error(`no badges: ${error.message}`);
    return [];
  }
}

if (!product) {
  console.error("usage: node badge.mjs PRODUCT [URL]");
  process.exit(2);
}
for (const badge of await badges(product)) console.log(badge.label);
