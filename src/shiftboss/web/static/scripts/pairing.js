// Draws the pairing link's QR code.

on("acted", "#pairing", (_, event) => {
  event.preventDefault();
  const { qr, url } = event.detail;
  const canvas = Object.assign($("#pairing-code canvas"), { width: qr.length, height: qr.length });
  const pen = canvas.getContext("2d");
  qr.forEach((row, y) => [...row].forEach((dark, x) => {
    pen.fillStyle = dark === "1" ? "#000" : "#fff";
    pen.fillRect(x, y, 1, 1);
  }));
  $("#pairing-code code").textContent = url;
  $("#pairing-code").showModal();
});
